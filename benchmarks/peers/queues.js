// Fills a queue and drains it, through each system's own client, and prints how long both took.
// node queues.js stepstore URL ITEMS TOKEN | bullmq URL ITEMS WORKERS | pg-boss URL ITEMS
import { randomUUID } from "node:crypto";
import http from "node:http";
import { json } from "node:stream/consumers";
import { Queue, Worker } from "bullmq";
import PgBoss from "pg-boss";

const [system, address, items, setting] = process.argv.slice(2);
const BATCH = 100;
const CLIENTS = 8;
const TEXT = "x".repeat(175); // with its number, an item is about 200 bytes

const together = (work) => Promise.all(Array.from({ length: CLIENTS }, work));

/** Calls `takeAndAcknowledge` from every client until the queue is empty. */
const drainBy = (takeAndAcknowledge) => (handle) =>
  together(async () => {
    while (await takeAndAcknowledge(handle));
  });

async function stepstore(collection) {
  const agent = new http.Agent({ keepAlive: true });
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${setting}` };

  async function call(declared, field, variables) {
    const query = `mutation($collection: String!${declared}) { answer: ${field} }`;
    const response = await new Promise((resolve, reject) =>
      http
        .request(address, { method: "POST", agent, headers }, resolve)
        .on("error", reject)
        .end(JSON.stringify({ query, variables: { collection, ...variables } })),
    );
    const { data, errors } = await json(response);
    if (errors) throw new Error(errors[0].message);
    return data.answer;
  }

  const where = "scope: {kind: ACCOUNT}, collection: $collection";
  return {
    add: (values) =>
      call(", $items: [ItemInput!]!", `addItems(${where}, items: $items) { id }`, {
        items: values.map((value) => ({ value })),
      }),
    drain: drainBy(async (handle) => {
      const leased = await call("", `leaseFromCollection(${where}, count: ${BATCH}) { value receipt }`);
      for (const item of leased) handle(item.value);
      const receipts = leased.map((item) => item.receipt);
      const held = await call(", $receipts: [ID!]!", `ackItems(${where}, receipts: $receipts)`, { receipts });
      if (held.includes(false)) throw new Error("a lease was lost");
      return leased.length;
    }),
    close: () => agent.destroy(),
  };
}

async function bullmq(name) {
  const connection = { host: "127.0.0.1", port: Number(new URL(address).port) };
  const queue = new Queue(name, { connection, defaultJobOptions: { removeOnComplete: true } });
  await queue.waitUntilReady();
  // Connected beforehand, so that starting up is not timed.
  let handler;
  const options = { connection, autorun: false, concurrency: Math.ceil(BATCH / setting) };
  const workers = Array.from({ length: setting }, () => new Worker(name, async (job) => handler(job.data), options));
  await Promise.all(workers.map((worker) => worker.waitUntilReady()));
  return {
    add: (values) => queue.addBulk(values.map((data) => ({ name, data }))),
    drain: (handle, count) =>
      new Promise((resolve, reject) => {
        handler = handle;
        for (const worker of workers) {
          worker.on("completed", () => --count || resolve()).on("error", reject);
          worker.run().catch(reject);
        }
      }),
    close: () => Promise.all([queue, ...workers].map((each) => each.close())),
  };
}

async function pgBoss(name) {
  const boss = await new PgBoss({ connectionString: address, max: CLIENTS, supervise: false, schedule: false }).start();
  await boss.createQueue(name);
  return {
    add: (values) => boss.insert(values.map((data) => ({ name, data }))),
    drain: drainBy(async (handle) => {
      const jobs = await boss.fetch(name, { batchSize: BATCH, priority: false });
      for (const job of jobs) handle(job.data);
      if (jobs.length) await boss.complete(name, jobs.map((job) => job.id));
      return jobs.length;
    }),
    close: () => boss.stop({ graceful: false }),
  };
}

async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

async function fillAndDrain(count) {
  const queue = await { stepstore, bullmq, "pg-boss": pgBoss }[system](`q${randomUUID().slice(0, 8)}`);
  const deliveries = new Uint8Array(count);
  let added = 0;
  const add = await seconds(() =>
    together(async () => {
      while (added < count) {
        await queue.add(Array.from({ length: Math.min(BATCH, count - added) }, () => ({ number: added++, text: TEXT })));
      }
    }),
  );
  const drain = await seconds(() => queue.drain((value) => void (deliveries[value.number] += value.text === TEXT), count));
  await queue.close();
  if (deliveries.some((times) => times !== 1)) throw new Error("not every item was delivered exactly once");
  return { add, drain };
}

await fillAndDrain(Math.ceil(items / 4)); // V8 reaches its full speed only after thousands of calls
console.log(JSON.stringify(await fillAndDrain(Number(items))));
