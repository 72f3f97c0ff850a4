// Starts an execution for each item of a collection, holds the item meanwhile, and settles it by the outcome.

import type { IDataObject, IRun, ITriggerFunctions } from 'n8n-workflow';
import { sleep } from 'n8n-workflow';

import type { Call } from '../calls';
import { Failure, type Server } from '../server';
import type { Queue } from './queue';

// Below the idle timeout of most proxies.
const POLL_SECONDS = 25;
const RECONNECT_SECONDS = 2;
const LONGEST_RETRY_DELAY_SECONDS = 3600;
// n8n gives itself 30 seconds to shut down, and the editor waits for this when a workflow is unpublished.
const STOP_SECONDS = 10;
const PAUSE_GRACE_SECONDS = 3600;
const LONGEST_PAUSE_SECONDS = 30 * 86400;

type Leased = IDataObject & { id: string; receipt: string; attempts: number };

export class Consumer {
  private readonly stopping = new AbortController();

  private readonly running = new Set<Promise<void>>();

  private slotFreed = () => {};

  constructor(
    private readonly context: ITriggerFunctions,
    private readonly server: Server,
    private readonly queue: Queue,
  ) {}

  /** The first lease does not wait, so that a wrong address, token or setting fails the publishing of the workflow. */
  async start() {
    const lease = this.queue.lease(this.queue.settings.concurrency, 0);
    const first = await this.server.call<Leased[]>(lease);
    if (first instanceof Failure) {
      // When n8n itself starts, nobody is watching, and Stepstore may just be starting too.
      const unattended = ['init', 'leadershipChange'].includes(this.context.getActivationMode());
      if (!first.inDoubt || !unattended) throw first.forNode(this.context.getNode());
    }
    void this.consume(first instanceof Failure ? [] : first).catch((error) => this.context.emitError(error));
  }

  /** Takes no more items. Executions that outlast the wait here still keep their items, and settle them. */
  async stop() {
    this.stopping.abort();
    this.slotFreed();
    const settled = new AbortController();
    void Promise.all(this.running).then(() => settled.abort());
    await pause(STOP_SECONDS, settled.signal);
  }

  private async consume(items: Leased[]) {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      for (const item of items) this.track(this.handle(item));
      const room = () => this.queue.settings.concurrency - this.running.size;
      while (room() <= 0 && !signal.aborted) await new Promise<void>((resolve) => (this.slotFreed = resolve));
      const leased = await this.persist<Leased[]>(this.queue.lease(room(), POLL_SECONDS), signal);
      if (leased instanceof Failure && !signal.aborted) throw leased.forNode(this.context.getNode());
      items = leased instanceof Failure ? [] : leased;
    }
    await Promise.all(items.map(({ receipt }) => this.server.call(this.queue.release(receipt, 0))));
  }

  private track(work: Promise<void>) {
    const tracked = work
      .catch((error: Error) => this.warn(error.message))
      .finally(() => {
        this.running.delete(tracked);
        this.slotFreed();
      });
    this.running.add(tracked);
  }

  private async handle(item: Leased) {
    const { leaseSeconds, maxRunSeconds } = this.queue.settings;
    const done = this.context.helpers.createDeferredPromise<IRun>();
    this.context.emit([[{ json: { ...item } }]], undefined, done);

    const ended = new AbortController();
    // A stopped execution rejects.
    const outcome = done.promise.catch(() => undefined).finally(() => ended.abort());
    // n8n reports nothing about an execution that it failed to start, so there has to be an end to waiting.
    const deadline = Date.now() + maxRunSeconds * 1000;
    let held = true;
    while (await pause(leaseSeconds / 3, ended.signal)) {
      if (Date.now() > deadline) return this.warn(`gave up on the execution for item ${item.id}, which took too long`);
      // A renewal that hangs must not hold up the next one.
      const patience = AbortSignal.timeout(Math.ceil((leaseSeconds * 1000) / 3));
      held &&= (await this.server.call(this.queue.extend(item.receipt, leaseSeconds), patience)) !== false;
    }

    const settlement = this.settlement(item, await outcome);
    const settled = await this.persist(settlement, AbortSignal.timeout(Math.ceil(leaseSeconds * 1000)));
    if (settled instanceof Failure) this.warn(`item ${item.id} will be delivered again: ${settled.message}`);
  }

  private settlement({ id, receipt, attempts }: Leased, run?: IRun): Call {
    if (run?.status === 'success') return this.queue.acknowledge(receipt);
    if (run?.waitTill) {
      // n8n never tells a trigger how a paused execution ends, so the workflow has to acknowledge the item itself.
      this.warn(`the execution for item ${id} has paused, and must acknowledge the item itself`);
      const seconds = Math.max(0, new Date(run.waitTill).getTime() - Date.now()) / 1000;
      return this.queue.extend(receipt, Math.min(seconds, LONGEST_PAUSE_SECONDS) + PAUSE_GRACE_SECONDS);
    }
    const { retrySeconds, maxAttempts } = this.queue.settings;
    // After the last attempt there is nothing to wait for: the next lease sets the item aside.
    if (attempts >= maxAttempts) return this.queue.release(receipt, 0);
    const longest = Math.max(retrySeconds, LONGEST_RETRY_DELAY_SECONDS);
    return this.queue.release(receipt, Math.min(retrySeconds * 2 ** Math.min(attempts - 1, 30), longest));
  }

  /** Repeats a call until it is answered or refused, or until `signal` ends that. */
  private async persist<Result>(call: Call, signal: AbortSignal): Promise<Result | Failure> {
    for (let attempt = 0; ; attempt++) {
      const result = await this.server.call<Result>(call, signal);
      if (!(result instanceof Failure) || !result.inDoubt || signal.aborted) return result;
      if (attempt === 0) this.warn(`trying again: ${result.message}`);
      await pause(RECONNECT_SECONDS, signal);
    }
  }

  private warn(message: string) {
    this.context.logger.warn(`Stepstore Trigger on "${this.queue.name}": ${message}`);
  }
}

/** False if `signal` cut it short. n8n's sleepWithAbort would leave a listener on the signal each time. */
export function pause(seconds: number, signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const cut = () => resolve(false);
    signal.addEventListener('abort', cut);
    void sleep(seconds * 1000).then(() => {
      signal.removeEventListener('abort', cut);
      resolve(true);
    });
  });
}
