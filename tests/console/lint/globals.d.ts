// What GraphiQL's pinned scripts define.
declare const GraphiQL: any;
declare const React: any;
declare const ReactDOM: any;

interface JSON {
  rawJSON?(text: string): unknown;
}
