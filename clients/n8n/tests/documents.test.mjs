// Every document that the nodes can send is valid under schema.graphql.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { buildSchema, parse, validate } from 'graphql';

import { Item } from '../dist/nodes/Stepstore/action/item.js';
import { request, withKey } from '../dist/nodes/Stepstore/calls.js';
import { resources } from '../dist/nodes/Stepstore/Stepstore.node.js';
import { Queue } from '../dist/nodes/Stepstore/trigger/queue.js';

const schema = buildSchema(readFileSync(new URL('../../../schema.graphql', import.meta.url), 'utf8'));
const fields = { ...schema.getQueryType().getFields(), ...schema.getMutationType().getFields() };

function check(call) {
  assert.deepEqual(validate(schema, parse(request([withKey(call, 'key')]).query)).map(String), []);
  const takesKey = fields[call.field].args.some(({ name }) => name === 'idempotencyKey');
  assert.ok(!takesKey || call.effect !== 'unkeyed', `${call.field} could be made safe to repeat`);
}

/** An item whose parameters have their defaults, with either no options added or all of them. */
function item(parameters, withOptions) {
  const valueOf = ({ type, options, default: initial }) => {
    if (type === 'collection' && withOptions)
      return Object.fromEntries(options.map((each) => [each.name, valueOf(each)]));
    if (type === 'fixedCollection' && withOptions) return { [options[0].name]: [{}] };
    if (type === 'options' && withOptions) return options.findLast(({ value }) => value !== 'json').value;
    return type === 'string' ? 'text' : initial;
  };
  const values = Object.fromEntries(parameters.map((parameter) => [parameter.name, valueOf(parameter)]));
  const context = {
    getNodeParameter: (name) => values[name],
    getTimezone: () => 'UTC',
  };
  return new Item(context, 0, { project: 'p', workflow: 'w', run: 'r' }, 'https://n8n.example.com');
}

for (const [resource, { operations }] of Object.entries(resources)) {
  for (const [name, operation] of Object.entries(operations)) {
    test(`${resource}.${name}`, () => {
      for (const withOptions of [false, true]) check(operation.call(item(operation.fields, withOptions)));
    });
  }
}

test('the trigger', () => {
  const queue = new Queue({ scope: {}, collection: 'jobs' }, { leaseSeconds: 1, maxAttempts: 1, rateLimit: {} });
  [queue.lease(1, 0), queue.extend('r', 1), queue.acknowledge('r'), queue.release('r', 0), queue.peek()].forEach(check);
});

test('an unknown field is noticed', () => {
  assert.throws(() => check({ effect: 'read', field: 'store', args: { store: 's' }, select: 'colour' }), /colour/);
});
