// Asking the server. Whatever goes wrong becomes an error whose message a person can read.

const PATIENCE = 60_000; // milliseconds; a large model's first cart makes its tables
const SILENT = "The server does not answer. The page will go on by itself once it is back.";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

let token = "";
export const useToken = (text) => (token = text.replace(/[^!-~]/g, "?")); // `fetch` throws on other characters

async function ask(address, options = {}) {
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...options.headers };
  let response, answer;
  try {
    response = await fetch(address, { ...options, headers, signal: AbortSignal.timeout(PATIENCE) });
    answer = await response.json();
  } catch {
    throw new Error(response?.status === 500 ? "The server failed to answer. Its log says why." : SILENT);
  }
  if (response.ok) return answer;
  if (response.status === 401) throw new Refusal(token ? "That token is wrong." : "", 401);
  throw new Refusal(answer.detail ?? SILENT, response.status);
}

export const get = (path, query = {}) => ask(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body) =>
  ask(path, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

// Makes a `catch` handler for questions that this model cannot answer. Other errors go on to the page's banner.
export const ifRefused = (instead) => (error) => {
  if (error.status === 404 || error.status === 422) return instead(error);
  throw error;
};
