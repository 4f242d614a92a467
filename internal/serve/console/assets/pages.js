// Which page a resource gets. That follows from what its entry in /v1/resources offers, so a new kind needs no change here.
import {attribution} from "./attribution.js";
import {documents} from "./documents.js";
import {explorer} from "./explorer.js";
import {identity} from "./identity.js";
import {overview} from "./overview.js";
import {assembler, stream} from "./stream.js";
import {traces} from "./traces.js";

/** A page takes a Place, and resolves to its content. */
export function pageOf({kind, path, routes, outline, reads, emits}) {
  const offers = (method, route) => routes.includes(`${method} ${path}${route}`);
  if (offers("POST", "/query") && outline?.metrics) return explorer;
  if (offers("GET", "/{side}/{id}/cluster") && outline?.left && outline.right && reads) return identity;
  if (offers("GET", "/conversions/{id}") && emits) return attribution;
  if (offers("GET", "") && offers("PUT", "/{id}/sources/{source}")) return documents;
  if (offers("GET", "/api/v2/traces")) return traces;
  // What these two pages say would be untrue of any other kind.
  if (kind === "stream") return stream;
  if (kind === "session") return assembler;
  return overview;
}
