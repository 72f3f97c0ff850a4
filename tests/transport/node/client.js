// Runs one request through a reference client, and prints a line for each thing that the client reports.
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";
import WebSocket from "ws";

const { GRAPHQL_URL: url, TOKEN: token } = process.env;
const [transport, request, most = Infinity] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${token}` };

const clients = {
  "graphql-sse": () => sse.createClient({ url, headers, retryAttempts: 0 }),
  "graphql-ws": () =>
    ws.createClient({
      url: url.replace("http", "ws"),
      webSocketImpl: WebSocket,
      connectionParams: headers,
      retryAttempts: 0,
    }),
};

const print = (report) => console.log(JSON.stringify(report));
const client = clients[transport]();
let count = 0;
try {
  for await (const result of client.iterate(JSON.parse(request))) {
    print(result);
    if (++count >= most) break;
  }
} catch (error) {
  print(Array.isArray(error) ? { errors: error } : { failed: error.code ?? error.response.status });
}
await client.dispose();
