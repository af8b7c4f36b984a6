/** Fetches JSON from the server, posting `command`, or a file, if there is one. An error response throws. */
export async function request(path, command) {
  const body = command instanceof Blob ? command : JSON.stringify(command);
  const response = await fetch(path, command && { method: "POST", body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
