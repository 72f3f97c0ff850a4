// Sends the calls of many input items in few requests, in order, and never applies one twice.

import { type Call, merge, waitSeconds, withKey } from '../calls';
import { Failure, type Server } from '../server';
import type { Journal, Sent } from './journal';

// Well within the server's limits on a document's tokens and a request's bytes.
const REQUEST_CALLS = 250;
const REQUEST_BYTES = 4 * 1024 * 1024;
const REQUEST_WAIT_SECONDS = 300;

/** What is particular to the node's operation and settings. */
export interface Work {
  count: number;
  continueOnFail: boolean;
  call(item: number): Call | Failure;
  /** A result that the user wants treated as a failure, such as a lock that was not acquired. */
  check(item: number, result: unknown, repeat: boolean): Failure | undefined;
}

interface Pending {
  item: number;
  call: Call;
}

/** These refusals leave open whether an earlier attempt was applied, so the items must not be sent under new keys. */
const saysNothingOfItems = ({ code }: Failure, repeat: boolean) =>
  code === 'UNAUTHENTICATED' || code === 'IDEMPOTENCY_CONFLICT' || (repeat && code === 'FORBIDDEN');

export class Batches {
  private readonly outcomes = new Map<number, unknown>();

  /** The failure after which nothing more is sent. */
  private halt?: Failure;

  constructor(
    private readonly server: Server,
    private readonly journal: Journal,
    private readonly work: Work,
  ) {}

  /** Each item's result or Failure. */
  async run(): Promise<unknown[]> {
    const items = Array.from({ length: this.work.count }, (_, item) => item);
    for (const [item, result] of Object.entries(this.journal.results)) this.outcomes.set(Number(item), result);
    if (this.journal.unanswered.length) await this.send(this.journal.unanswered, true);
    for (const batch of this.batches(items.filter((item) => !this.outcomes.has(item)))) await this.apply(batch);
    return items.map((item) => (this.outcomes.has(item) ? this.outcomes.get(item) : this.halt));
  }

  private *batches(items: number[]): Generator<Pending[]> {
    let [batch, bytes, seconds] = [[] as Pending[], 0, 0];
    for (const item of items) {
      if (this.halt) return;
      const call = this.journal.holds[item] ?? this.work.call(item);
      if (call instanceof Failure) {
        // The items before it still count, as they do in any other node.
        if (!this.work.continueOnFail) yield batch.splice(0);
        this.fail([item], call);
        continue;
      }
      const [size, wait] = [Buffer.byteLength(JSON.stringify(call)), waitSeconds(call)];
      if (batch.length === REQUEST_CALLS || bytes + size > REQUEST_BYTES || seconds + wait > REQUEST_WAIT_SECONDS) {
        yield batch;
        [batch, bytes, seconds] = [[], 0, 0];
      }
      batch.push({ item, call });
      bytes += size;
      seconds += wait;
    }
    yield batch;
  }

  /** A refusal of the whole changed nothing, so halving the batch finds the items at fault and applies the others. */
  private async apply(batch: Pending[]): Promise<void> {
    if (this.halt || !batch.length) return;
    const merged = merge(batch.map(({ call }) => call));
    const sent = merged ? [this.keyed(merged, batch)] : batch.map((pending) => this.keyed(pending.call, [pending]));
    if (await this.send(sent)) return;
    const half = Math.ceil(batch.length / 2);
    await this.apply(batch.slice(0, half));
    await this.apply(batch.slice(half));
  }

  private keyed(call: Call, batch: Pending[]): Sent {
    const items = batch.map(({ item }) => item);
    return { call: withKey(call, `n8n:${this.journal.id}:${items[0]}-${items.at(-1)}`), items };
  }

  /** False if several items were refused together, which leaves them without an outcome. */
  private async send(sent: Sent[], repeat = false): Promise<boolean> {
    const items = sent.flatMap((each) => each.items);
    const writes = sent[0].call.effect !== 'read';
    // Noted first, so that it is there even if the execution is stopped during the request.
    if (writes) this.journal.unanswered = sent;
    const answer = await this.server.send(sent.map(({ call }) => call));
    const whole = answer instanceof Failure ? answer : sent.length === 1 ? answer[0] : undefined;

    if (whole instanceof Failure && (whole.inDoubt || saysNothingOfItems(whole, repeat))) {
      if (!whole.inDoubt && !repeat) this.journal.unanswered = [];
      this.halt = whole;
      return true;
    }
    this.journal.unanswered = [];
    if (whole instanceof Failure) {
      if (items.length === 1) this.fail(items, whole);
      return items.length === 1;
    }
    sent.forEach((each, place) => this.settle(each, (answer as unknown[])[place], repeat));
    return true;
  }

  private settle(sent: Sent, answer: unknown, repeat: boolean) {
    const { call, items } = sent;
    if (answer instanceof Failure) {
      if (answer.inDoubt && call.effect !== 'read') this.journal.unanswered.push(sent);
      return this.fail(items, answer);
    }
    items.forEach((item, place) => {
      const result = call.list ? (answer as unknown[])[place] : answer;
      const failure = this.work.check(item, result, repeat);
      if (failure) return this.fail([item], failure);
      this.outcomes.set(item, result);
      if (call.effect === 'hold') this.journal.holds[item] = call;
      else if (call.effect !== 'read') this.journal.results[item] = result;
    });
  }

  private fail(items: number[], failure: Failure) {
    for (const item of items) this.outcomes.set(item, failure);
    // Later items must not overtake a write that is in doubt.
    if (failure.inDoubt || !this.work.continueOnFail) this.halt ??= failure;
  }
}
