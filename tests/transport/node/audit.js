// Prints the verdicts of the GraphQL over HTTP audit suite.
import { auditServer } from "graphql-http";

const { GRAPHQL_URL: url, TOKEN: token } = process.env;

function fetchFn(address, options = {}) {
  return fetch(address, { ...options, headers: { ...options.headers, authorization: `Bearer ${token}` } });
}

const verdicts = await auditServer({ url, fetchFn });
console.log(JSON.stringify(verdicts.map(({ name, status, reason }) => ({ name, status, reason }))));
