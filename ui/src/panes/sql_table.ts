/* A query's rows. Only those in sight are in the document, so many cost no more than few. */
import { element } from '../dom';
import type { Rows } from '../protocol';
import { visible } from './figures';
import { canJump, type Row } from './jump';

/** As in sql.css. */
const ROW_HEIGHT = 22;
const SPARE_ROWS = 10;
const WIDEST_COLUMN = 60;
const LONGEST_CELL = 2000;

function textOf(cell: Row[number] | undefined): string {
  return String(cell ?? 'NULL');
}

function columnWidths({ columns, rows }: Rows): number[] {
  return columns.map((name, index) =>
    Math.min(WIDEST_COLUMN, rows.reduce((most, row) => Math.max(most, textOf(row[index]).length), name.length)) + 3);
}

function rowElement(result: Rows, row: Row, index: number): HTMLElement {
  const cells = row.map((cell, column) => {
    const text = visible(textOf(cell).slice(0, LONGEST_CELL));
    const kind = `${result.numeric[column] ? 'number' : ''}${cell === null ? ' aside' : ''}`;
    return element('td', { class: kind, ...(text.length > WIDEST_COLUMN && { title: text }) }, text);
  });
  return element('tr', {
    id: `sql-row-${index}`, 'aria-rowindex': String(index + 2), class: canJump(result.columns, row) ? 'jumps' : '',
  }, ...cells);
}

/** Calls `choose` with a row that can be jumped to, on a click or Enter. */
export function resultTable(result: Rows, choose: (row: Row) => void): HTMLElement {
  const { columns, rows, numeric } = result;
  const widths = columnWidths(result);
  const titles = columns.map((name, index) => {
    const title = element('th', { scope: 'col', class: numeric[index] ? 'number' : '' }, visible(name));
    title.style.width = `${widths[index]}ch`;
    return title;
  });
  const body = element('tbody');
  const table = element('table', {}, element('thead', {}, element('tr', { 'aria-rowindex': '1' }, ...titles)), body);
  table.style.width = `${widths.reduce((sum, width) => sum + width, 0)}ch`;
  const sheet = element('div', { class: 'sheet' }, table);
  sheet.style.height = `${(rows.length + 1) * ROW_HEIGHT}px`;
  const scroller = element('div', { class: 'rows' }, sheet);
  for (const [name, value] of Object.entries({
    role: 'grid', tabindex: '0', 'aria-label': 'Result', 'aria-rowcount': String(rows.length + 1),
  })) table.setAttribute(name, value);

  let first = 0;
  let current = -1;
  const mark = () => {
    for (const row of body.rows) row.setAttribute('aria-selected', String(first + row.sectionRowIndex === current));
  };
  const draw = () => {
    first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    body.replaceChildren(...rows.slice(first, end).map((row, index) => rowElement(result, row, first + index)));
    mark();
  };
  const moveTo = (index: number) => {
    current = Math.max(0, Math.min(rows.length - 1, index));
    table.setAttribute('aria-activedescendant', `sql-row-${current}`);
    const top = current * ROW_HEIGHT;
    scroller.scrollTop = Math.max(top + 2 * ROW_HEIGHT - scroller.clientHeight, Math.min(scroller.scrollTop, top));
    mark();
  };
  const chooseCurrent = () => {
    const row = rows[current];
    if (row && canJump(columns, row)) choose(row);
  };

  scroller.addEventListener('scroll', draw);
  new ResizeObserver(draw).observe(scroller);
  body.addEventListener('click', ({ target }) => {
    const row = (target as Element).closest('tr');
    // A drag that selects text is for copying it.
    if (!row || getSelection()?.isCollapsed === false) return;
    moveTo(first + row.sectionRowIndex);
    chooseCurrent();
  });
  table.addEventListener('keydown', (event) => {
    const page = Math.max(1, Math.floor(scroller.clientHeight / ROW_HEIGHT) - 2);
    const moves: Record<string, number> = {
      ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity, Enter: 0,
    };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    moveTo(current + move);
    if (event.key === 'Enter') chooseCurrent();
  });
  draw();
  return scroller;
}
