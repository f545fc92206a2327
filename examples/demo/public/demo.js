const [timeline, saving, again, queue, receipts] =
  ['timeline', 'saving', 'again', 'queue', 'receipts'].map((id) => document.getElementById(id));

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const ms = (time) => `${Math.round(time)} ms`;

async function post(path, fields = {}) {
  const response = await fetch(path, { method: 'POST', body: new URLSearchParams(fields) });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function fanOut() {
  again.disabled = true;
  saving.textContent = 'Running…';
  try {
    const { jobs, one_by_one_ms: oneByOne, together_ms: together } = await post('/fan-out');
    const percent = (time) => `${(100 * time) / Math.max(oneByOne, together)}%`;
    const row = (name, start, took, className) => [
      element('span', { textContent: name }),
      element('div', { className, style: `margin-left: ${percent(start)}; width: ${percent(took)}` }),
      element('span', { textContent: ms(took) }),
    ];
    timeline.replaceChildren(
      ...jobs.flatMap((job) => row(job.name, job.start_ms, job.took_ms, 'bar')),
      ...row('One by one', 0, oneByOne, 'bar total'),
    );
    saving.textContent = `All three took ${ms(together)}, which saved ${ms(oneByOne - together)}.`;
  } catch (error) {
    saving.textContent = error.message;
  }
  again.disabled = false;
}

async function check({ word, nonce, hash }) {
  // Browsers offer their hash functions only on localhost and over HTTPS.
  if (!window.isSecureContext) return 'needs HTTPS';
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(word + nonce));
  const hex = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0'));
  return hex.join('') === hash && hash.startsWith('0000') ? '✓ correct' : '✗ wrong';
}

async function enqueue(word) {
  const row = receipts.insertRow(0);
  const show = (...texts) =>
    row.replaceChildren(...texts.map((textContent) => element('td', { textContent })));
  const note = (text) => {
    show(word, text);
    row.lastChild.colSpan = 4;
  };

  note('queued…');
  try {
    const receipt = await post('/queue', { word });
    const doneBy = `consumer ${receipt.consumer}, job ${receipt.count}`;
    show(word, receipt.nonce, `${receipt.hash.slice(0, 14)}…`, doneBy, await check(receipt));
  } catch (error) {
    note(error.message);
  }
}

again.addEventListener('click', fanOut);
queue.addEventListener('submit', (event) => {
  event.preventDefault();
  enqueue(queue.elements.word.value);
});

await fanOut();
['overture', 'matinee', 'curtain'].forEach(enqueue);
