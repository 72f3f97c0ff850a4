// Runs one operation for all input items, and pairs each output item with the input that caused it.

import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { Call } from '../calls';
import type { Caller } from '../scope';
import { Failure, type Page, Server } from '../server';
import { Batches } from './batches';
import { Item } from './item';
import { openJournal } from './journal';
import type { Operation } from './operation';

export async function execute(context: IExecuteFunctions, operation: Operation): Promise<INodeExecutionData[]> {
  const server = await Server.of(context);
  const caller: Caller = { project: server.project, workflow: context.getWorkflow().id, run: runId(context) };
  const items = context.getInputData().map((_, index) => new Item(context, index, caller, server.editorUrl));
  const [journal, dropJournal] = openJournal(context);
  const calls: Call[] = [];
  const met = new Set<string>();

  const outcomes = await new Batches(server, journal, {
    count: items.length,
    continueOnFail: context.continueOnFail(),
    call(index) {
      try {
        return (calls[index] = operation.call(items[index]));
      } catch (error) {
        return new Failure('BAD_INPUT', (error as Error).message);
      }
    },
    check(index, result, repeat) {
      if (!operation.unmet) return undefined;
      const call = JSON.stringify(calls[index]);
      const failure = operation.unmet(result as never, repeat || met.has(call));
      if (!failure) met.add(call);
      return failure && items[index].get<boolean>('failIfUnmet') ? failure : undefined;
    },
  }).run();

  const output: INodeExecutionData[] = [];
  for (const [index, outcome] of outcomes.entries()) {
    const rows = isPage(outcome) ? await server.rows(calls[index], outcome) : outcome;
    const pairedItem = { item: index };
    if (rows instanceof Failure) {
      if (!context.continueOnFail()) throw rows.forNode(context.getNode(), index);
      // Only an item with exactly these members goes to the node's error output.
      output.push({ json: { error: rows.code, message: rows.message }, pairedItem });
    } else {
      const shaped = operation.output?.(rows as never) ?? (rows as IDataObject | IDataObject[]);
      for (const json of [shaped].flat()) output.push({ json, pairedItem });
    }
  }
  // n8n also retries a node that continues on errors, if its first item failed.
  if (!outcomes.some((outcome) => outcome instanceof Failure)) dropJournal();
  return output;
}

/**
 * Retrying a failed execution goes on from its failed node under a new id. The first id stays the run's, so that
 * what the earlier nodes stored is still in scope. A tool of the MCP server runs outside any execution.
 */
function runId(context: IExecuteFunctions): string | undefined {
  const execution = context.getExecutionId();
  return execution && (context.getContext('flow').stepstoreRun ??= execution);
}

const isPage = (outcome: unknown): outcome is Page => (outcome as Page | null)?.pageInfo !== undefined;
