// The node's parameters as they read for one input item.

import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import { jsonParse, tryToParseDateTime } from 'n8n-workflow';

import { type Call, PAGE_ROWS, page } from '../calls';
import { type Caller, scopeInput } from '../scope';
import { Failure } from '../server';

export class Item {
  constructor(
    private readonly context: IExecuteFunctions,
    private readonly index: number,
    private readonly caller: Caller,
    private readonly editorUrl: string,
  ) {}

  /** An expression that finds nothing reads as blank. The server then refuses it by name, and no guard is dropped. */
  get<Value = string>(name: string): Value {
    return (this.context.getNodeParameter(name, this.index, '', { extractValue: true }) ?? '') as Value;
  }

  raw(name: string): unknown {
    return this.context.getNodeParameter(name, this.index);
  }

  /** The members of a collection parameter that the user has added. */
  options(name = 'options'): IDataObject {
    const added = Object.entries(this.raw(name) as IDataObject);
    return Object.fromEntries(added.map(([option, value]) => [option, value ?? '']));
  }

  /** The Value parameter, in its Value Format. */
  value(): unknown {
    const value = this.raw('value');
    if (value === undefined) throw new Failure('BAD_INPUT', "The expression in 'Value' finds nothing");
    return this.get('valueFormat') === 'json' ? parsed(value, 'Value') : plain(value, 'Value');
  }

  /** The date picker gives no zone, and means the workflow's. */
  moment(value: unknown): unknown {
    return value ? tryToParseDateTime(value, this.timeZone).toISO() : value;
  }

  /** A read of as many rows as Return All and Limit ask for. */
  paged(field: string, args: Call['args'], select: string): Call {
    const limit = this.get<boolean>('returnAll') ? undefined : Number(this.get('limit'));
    const first = Math.min(limit ?? PAGE_ROWS, PAGE_ROWS);
    return { effect: 'read', field, args: { ...args, first }, select: page(select), limit };
  }

  get json() {
    return this.context.getInputData()[this.index].json;
  }

  get timeZone() {
    return this.context.getTimezone();
  }

  get scope() {
    return scopeInput(this.caller, (name) => this.get(name));
  }

  /** The scope, with the parameter that names something in it. */
  target(name: 'key' | 'collection' | 'name') {
    return { scope: this.scope, [name]: this.get(name) };
  }

  get origin() {
    const { workflow, run } = this.caller;
    return { ...this.caller, url: run && `${this.editorUrl}/workflow/${workflow}/executions/${run}` };
  }
}

/** A copy as JSON has it, with dates as text. JSON would turn NaN into null without a word. */
export function plain(value: unknown, label: string): unknown {
  const text = JSON.stringify(value, (_, part) => {
    if (typeof part !== 'number' || Number.isFinite(part)) return part;
    throw new Failure('BAD_INPUT', `'${label}' holds ${part}, which JSON cannot store`);
  });
  return JSON.parse(text);
}

/** Text is read as JSON. Anything else came from an expression, and is a value already. */
export function parsed(value: unknown, label: string): unknown {
  if (typeof value !== 'string') return plain(value, label);
  const errorMessage = `'${label}' is not valid JSON. Text needs double quotes around it.`;
  return plain(jsonParse(value, { errorMessage }), label);
}
