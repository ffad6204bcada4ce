'use strict';

const PLAY_PAUSE_MILLIS = 900;
const find = (selector, within = document) => within.querySelector(selector);
const views = [...document.querySelectorAll('[data-races]')];
const sections = [...document.querySelectorAll('section')];

let shown = ['check', 'upsert'];
let state = null;
let playing = false;
let timer = 0;
let busy = 0;

// Strings become text nodes, so nothing from the database is read as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function drawRow(row, index) {
  const cells = [row.id, row.artist, row.venue, row.startsAt].map(value => element('td', '', String(value)));
  const flag = element('td', 'flag', index > 0 ? 'duplicate' : '');
  return element('tr', index > 0 ? 'duplicate' : '', ...cells, flag);
}

function drawStep(step) {
  const card = element('div', 'card');
  if (step.text) {
    const [verb] = step.text.split(' ', 1);
    card.append(element('code', 'sql', element('b', '', verb), step.text.slice(verb.length)));
  }
  if (step.values.length > 0) {
    card.append(element('div', 'values', step.values.join(' · ')));
  }
  const running = step.status === 'RUNNING';
  if (step.waited) {
    card.append(element('div', 'wait', `${running ? 'Waiting' : 'Waited'} for the other's lock`));
  }
  card.append(element('div', 'result', running && !step.waited ? 'Running' : step.result));
  const item = element('li', `${step.worker} ${step.status.toLowerCase()}`, card);
  item.setAttribute('aria-label', `Worker ${step.worker}`);
  return item;
}

function drawRace(section, race) {
  const count = race.rows.length;
  section.dataset.result = count > 1 ? 'twice' : race.finished && count === 1 ? 'once' : '';
  find('.name', section).textContent = race.table;
  find('.verdict', section).textContent =
      {twice: 'Stored twice', once: 'Stored once'}[section.dataset.result] ?? `${count} committed`;
  find('tbody', section).replaceChildren(...race.rows.map(drawRow));
  find('ol', section).replaceChildren(...race.steps.map(drawStep));
}

const finished = () => state !== null && shown.every(name => state.races[name].finished);

function draw() {
  for (const section of sections) {
    section.hidden = !shown.includes(section.id);
    if (state) drawRace(section, state.races[section.id]);
  }
  if (state) find('#database').textContent = state.database;
  views.forEach(view => view.setAttribute('aria-pressed', view.dataset.races === shown.join()));
  find('#next').disabled = find('#play').disabled = finished();
  find('#play').textContent = playing ? 'Pause' : 'Play';
}

// Where the races are stacked, no one position shows the end of both.
function followNewestStep() {
  if (shown.length > 1 && getComputedStyle(find('main')).flexDirection === 'column') return;
  find(`#${shown.at(-1)} li:last-child .card`)?.scrollIntoView({block: 'nearest'});
}

// Requests go one after the other, so that an older state never replaces a newer one.
let queue = Promise.resolve();

function send(method, path) {
  busy += 1;
  document.body.setAttribute('aria-busy', true);
  queue = queue.then(async () => {
    try {
      const response = await fetch(path, {method});
      if (!response.ok) throw new Error(await response.text());
      state = await response.json();
      find('#error').hidden = true;
      if (finished()) pause();
    } catch (error) {
      find('#error').textContent = `The demo did not answer as expected. ${error.message}`;
      find('#error').hidden = false;
      pause();
    }
    draw();
    if (method === 'POST') followNewestStep();
    busy -= 1;
    document.body.setAttribute('aria-busy', busy > 0);
  });
  return queue;
}

async function play() {
  await send('POST', `step?${shown}`);
  clearTimeout(timer);
  if (playing) timer = setTimeout(play, PLAY_PAUSE_MILLIS);
}

function pause() {
  playing = false;
  clearTimeout(timer);
}

function onClick(button, action) {
  button.addEventListener('click', () => {
    const wasPlaying = playing;
    pause();
    action(wasPlaying);
    draw();
  });
}

sections.forEach(section => section.append(find('#race').content.cloneNode(true)));
views.forEach(view => onClick(view, () => shown = view.dataset.races.split(',')));
onClick(find('#next'), () => send('POST', `step?${shown}`));
onClick(find('#reset'), () => send('POST', `reset?${shown}`));
onClick(find('#play'), wasPlaying => {
  playing = !wasPlaying;
  if (playing) play();
});
send('GET', 'state');
