// The node as the tool of a real AI Agent node, whose model is a script.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { n8n, proxy, RETRY, START, step, stored } from '../rig/index.mjs';
import { builtIn, link } from '../rig/n8n.mjs';
import { listen } from '../rig/processes.mjs';

/** Speaks OpenAI's protocol. It calls the tool three times with the same arguments, two at once, then repeats the last result. */
function model(_, body, response) {
  const { messages, tools } = JSON.parse(body);
  const results = messages.filter(({ role }) => role === 'tool');
  const call = (n) => ({
    id: `call_${n}`,
    type: 'function',
    function: { name: tools[0].function.name, arguments: '{"amount": 5}' },
  });
  const calls = { 0: [call(1), call(2)], 2: [call(3)] }[results.length];
  const message = { role: 'assistant', content: calls ? '' : results.at(-1).content, tool_calls: calls };
  const choices = [{ index: 0, message, finish_reason: calls ? 'tool_calls' : 'stop' }];
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ id: 'answer', choices }));
}

export default () => {
  // The older agent calls its tools itself, and the newer has n8n run them as nodes.
  for (const version of [2.2, 3.1]) {
    test(`each call by an agent of version ${version} counts once, also when it is retried`, async (t) => {
      const { url, close } = await listen(model);
      t.after(close);
      const key = `agent ${version}`;
      const amount = "={{ $fromAI('amount', 'How much to add', 'number') }}";
      const type = 'n8n-nodes-stepstore.stepstoreTool';
      const nodes = [
        START,
        builtIn('Agent', '@n8n/n8n-nodes-langchain.agent', version, { promptType: 'define', text: 'Count.' }),
        {
          ...builtIn('Model', '@n8n/n8n-nodes-langchain.lmChatOpenAi', 1, { model: 'script' }),
          credentials: await n8n.credential('openAiApi', { apiKey: 'unused', url }),
        },
        step('counter.increment', { scope: 'project', key, amount }, { ...RETRY, type, name: 'Count' }),
      ];
      const workflow = await n8n.create(nodes, {
        Start: { main: [[link('Agent')]] },
        Model: { ai_languageModel: [[link('Agent', 'ai_languageModel')]] },
        Count: { ai_tool: [[link('Agent', 'ai_tool')]] },
      });
      proxy.fault = (number) => number === 1 && 'lose answer';
      const { json, error } = await n8n.run(workflow, [{}]);
      assert.equal(error?.message, undefined);
      assert.equal(proxy.requests.length, 4);
      assert.equal(await stored(key), 15);
      assert.match(json('Agent')[0].output, /"value":15/);
    });
  }
};
