// The calls that the trigger makes on its collection.

import { randomUUID } from 'node:crypto';

import { type Call, withKey } from '../calls';
import { ITEM } from '../resources/collection';

export interface Settings {
  concurrency: number;
  leaseSeconds: number;
  maxAttempts: number;
  maxRunSeconds: number;
  retrySeconds: number;
  rateLimit?: { name: string; limit: number; perSeconds: number };
}

export class Queue {
  constructor(
    private readonly target: { scope: object; collection: string },
    readonly settings: Settings,
  ) {}

  get name() {
    return this.target.collection;
  }

  lease(count: number, waitSeconds: number): Call {
    const { leaseSeconds, maxAttempts, rateLimit } = this.settings;
    const args = { ...this.target, count, waitSeconds, leaseSeconds, maxAttempts, rateLimit };
    return withKey({ effect: 'hold', field: 'leaseFromCollection', args, select: `${ITEM} receipt` }, randomUUID());
  }

  extend(receipt: string, leaseSeconds: number): Call {
    return { effect: 'unkeyed', field: 'extendLease', args: { ...this.target, receipt, leaseSeconds } };
  }

  acknowledge(receipt: string): Call {
    return { effect: 'unkeyed', field: 'ackItems', args: { ...this.target, receipts: [receipt] } };
  }

  release(receipt: string, delaySeconds: number): Call {
    return { effect: 'unkeyed', field: 'releaseItem', args: { ...this.target, receipt, delaySeconds } };
  }

  peek(): Call {
    return { effect: 'read', field: 'collection', args: this.target, select: `items(first: 1) { nodes { ${ITEM} } }` };
  }
}
