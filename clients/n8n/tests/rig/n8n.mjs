// A real n8n, driven through the API that its editor uses.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

import { freePort, launch, until } from './processes.mjs';

const OFFLINE = {
  N8N_DIAGNOSTICS_ENABLED: 'false',
  N8N_DYNAMIC_BANNERS_ENABLED: 'false',
  N8N_HIRING_BANNER_ENABLED: 'false',
  N8N_LICENSE_AUTO_RENEW_ENABLED: 'false',
  N8N_PERSONALIZATION_ENABLED: 'false',
  N8N_TEMPLATES_ENABLED: 'false',
  N8N_VERIFIED_PACKAGES_ENABLED: 'false',
  N8N_VERSION_NOTIFICATIONS_ENABLED: 'false',
  N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED: 'false',
};
export const OWNER = { email: 'owner@example.com', firstName: 'Test', lastName: 'Owner', password: 'Test-password-1' };

/** `installed` is the folder where npm installed n8n. `folder` has the package, in .n8n/nodes. */
export async function startN8n(installed, folder) {
  const { parse } = createRequire(`${installed}/`)('flatted');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = {
    ...OFFLINE,
    HOME: folder,
    N8N_USER_FOLDER: folder,
    N8N_LISTEN_ADDRESS: '127.0.0.1',
    N8N_PORT: port,
    N8N_RUNNERS_BROKER_PORT: await freePort(),
    WEBHOOK_URL: url,
    N8N_SECURE_COOKIE: 'false',
    GENERIC_TIMEZONE: 'Europe/Berlin',
  };
  let cookie = '';

  async function rest(path, body) {
    const response = await fetch(`${url}/rest/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { cookie, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    cookie = response.headers.getSetCookie()[0]?.split(';')[0] ?? cookie;
    const text = await response.text();
    assert.ok(response.ok, `${path}: ${text}`);
    return JSON.parse(text).data;
  }

  const start = (ready) => launch([`${installed}/node_modules/.bin/n8n`, 'start'], env, `${folder}/n8n.log`, ready);
  let stop = await start(() => rest('owner/setup', OWNER));

  /** An execution once it has ended or paused. */
  async function outcome(id) {
    const { status, data } = await until(async () => {
      const execution = await rest(`executions/${id}`);
      return !['new', 'running'].includes(execution.status) && execution;
    });
    const { runData, error } = parse(data).resultData;
    const items = (node, output = 0) => runData[node].flatMap((run) => run.data.main[output]);
    return { id, status, error, runData, items, json: (...where) => items(...where).map(({ json }) => json) };
  }

  return {
    url,
    rest,
    outcome,
    stop: () => stop(),

    log: () => readFileSync(`${folder}/n8n.log`, 'utf8'),

    async start() {
      stop = await start(() => rest('workflows'));
    },

    async credential(type, data) {
      const { id, name } = await rest('credentials', { name: `${type} ${randomUUID().slice(0, 4)}`, type, data });
      return { [type]: { id, name } };
    },

    /** Without `connections`, each node feeds the next. */
    create(nodes, connections) {
      const chain = nodes.slice(1).map(({ name }, place) => [nodes[place].name, { main: [[link(name)]] }]);
      return rest('workflows', {
        name: randomUUID(),
        nodes: nodes.map((node, place) => ({ id: randomUUID(), position: [place * 220, 0], ...node })),
        connections: connections ?? Object.fromEntries(chain),
        settings: { executionOrder: 'v1' },
      });
    },

    /** As the editor's button does, with `input` as the items of the first node. */
    async run(workflow, input) {
      const { name } = workflow.nodes[0];
      const pinData = input ? { [name]: input.map((json) => ({ json })) } : {};
      const start = { workflowData: { ...workflow, pinData }, triggerToStartFrom: { name } };
      return outcome((await rest(`workflows/${workflow.id}/run`, start)).executionId);
    },

    publish: ({ id, versionId }) => rest(`workflows/${id}/activate`, { versionId }),
    unpublish: ({ id }) => rest(`workflows/${id}/deactivate`, {}),
    executions: async ({ id }) => (await rest(`executions?filter=${JSON.stringify({ workflowId: id })}`)).results,
  };
}

export const link = (node, type = 'main') => ({ node, type, index: 0 });

export const builtIn = (name, type, typeVersion, parameters = {}) => ({
  name,
  type: type.includes('.') ? type : `n8n-nodes-base.${type}`,
  typeVersion,
  parameters,
});
