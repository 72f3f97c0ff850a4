// How a resource describes its operations, and the node's parameters that follow from that.

import type { IDataObject, INodeProperties } from 'n8n-workflow';

import type { Call } from '../calls';
import type { Failure } from '../server';
import type { Item } from './item';

export interface Operation {
  name: string;
  action: string;
  description: string;
  fields: INodeProperties[];
  call(item: Item): Call;
  /** The output for a result. By default an object is one item, and a list or a page is one for each row. */
  output?(result: never): IDataObject | IDataObject[];
  /**
   * Why a result is not what the step needed. With `failField` among the fields, that fails the item. `repeat` says
   * that the same call may have been applied already, by an unanswered attempt or for an earlier item.
   */
  unmet?(result: never, repeat: boolean): Failure | false;
}

export interface Resource {
  name: string;
  /** The first is the default. */
  operations: Record<string, Operation>;
}

export function properties(resources: Record<string, Resource>): INodeProperties[] {
  const options = Object.entries(resources).map(([value, { name }]) => ({ name, value }));
  return [
    { displayName: 'Resource', name: 'resource', type: 'options', noDataExpression: true, options, default: 'key' },
    ...Object.entries(resources).flatMap(([resource, { operations }]) => [
      operationField(resource, operations),
      ...Object.entries(operations).flatMap(([operation, { fields }]) =>
        fields.map((field) => shownFor(field, { resource: [resource], operation: [operation] })),
      ),
    ]),
  ];
}

function operationField(resource: string, operations: Resource['operations']): INodeProperties {
  const options = Object.entries(operations).map(([value, { name, action, description }]) => ({
    name,
    value,
    action,
    description,
  }));
  const field = { displayName: 'Operation', name: 'operation', noDataExpression: true };
  return shownFor({ ...field, type: 'options', options, default: options[0].value }, { resource: [resource] });
}

export function shownFor(field: INodeProperties, show: Record<string, string[]>): INodeProperties {
  return { ...field, displayOptions: { ...field.displayOptions, show: { ...show, ...field.displayOptions?.show } } };
}
