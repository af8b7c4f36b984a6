/** The server did not answer at all. */
export class ServerGone extends Error {
  message = "Trialtree has ended.";
}

/**
 * Fetches JSON from the server. An error response throws its message.
 * @param {string} path
 * @param {object | Blob} [command] What to post, as JSON or as a file.
 */
export async function request(path, command) {
  const body = command instanceof Blob ? command : JSON.stringify(command);
  const gone = () => { throw new ServerGone(); };
  const response = await fetch(path, command && { method: "POST", body }).catch(gone);
  const text = await response.text().catch(gone);
  // Such as the refusal of a later server on the same port.
  if (response.headers.get("content-type") !== "application/json") throw new Error(text);
  const answer = JSON.parse(text);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
