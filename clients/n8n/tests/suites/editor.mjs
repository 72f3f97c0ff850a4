// What the editor asks n8n while a person fills in the credential and the node.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { createStore, credentials, login, n8n, stepstore } from '../rig/index.mjs';

const tryCredential = (changes) =>
  n8n.rest('credentials/test', {
    credentials: { ...credentials.stepstoreApi, type: 'stepstoreApi', data: { ...login, ...changes } },
  });

const load = (route, methodName, parameters, more) =>
  n8n.rest(`dynamic-node-parameters/${route}`, {
    nodeTypeAndVersion: { name: 'n8n-nodes-stepstore.stepstore', version: 1 },
    currentNodeParameters: { resource: 'store', operation: 'write', ...parameters },
    path: 'parameters.store',
    methodName,
    credentials,
    ...more,
  });

export default () => {
  test("the credential's test accepts the URL as people paste it", async () => {
    for (const end of ['', '/', '/graphql', '/graphql/ ']) {
      assert.equal((await tryCredential({ url: stepstore.url + end })).status, 'OK');
    }
  });

  test("the credential's test says what is wrong", async () => {
    assert.match((await tryCredential({ token: 'wrong' })).message, /Authorization failed/);
    assert.match((await tryCredential({ url: `${stepstore.url}/elsewhere` })).message, /not be found/);
  });

  test("a store is picked from a list, and an entry's fields come from its schema", async () => {
    const properties = {
      total: { type: 'number' },
      status: { enum: ['open', 'paid'] },
      note: { type: ['string', 'null'] },
      lines: { type: 'array' },
      tax: { type: 'number' },
    };
    await createStore('Invoices', properties, ['total']);
    const { results } = await load('resource-locator-results', 'searchStores', {}, { filter: 'invo' });
    assert.deepEqual(
      results.map(({ name }) => name),
      ['Invoices'],
    );

    const store = { __rl: true, mode: 'list', value: results[0].value };
    const { fields } = await load('resource-mapper-fields', 'getEntryFields', { store });
    assert.deepEqual(
      fields.map(({ id, type, required, removed }) => [id, type, required, removed]),
      [
        ['total', 'number', true, false],
        ['status', 'options', false, false],
        ['note', 'string', false, false],
        ['lines', 'array', false, true],
        ['tax', 'number', false, true],
      ],
    );
  });
};
