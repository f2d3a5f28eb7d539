/* The pane below the timeline, with a tab for details and one for SQL. */
import { button, element } from '../dom';
import { followDrag } from '../drag';
import { icon } from '../icons';
import { clamp } from '../view/camera';

export type Tab = 'details' | 'sql';

const LEAST_HEIGHT = 80;
/** What is always left for the toolbar and the timeline. */
const HEIGHT_ABOVE = 220;
const KEY_STEP = 24;

export class BottomPane {
  readonly element = element('section', { id: 'bottom', 'aria-label': 'Details and SQL' });
  readonly panels = { details: panel('details'), sql: panel('sql') };
  /** Null while only the tabs show. */
  shown: Tab | null = null;
  private lastShown: Tab = 'details';
  private readonly tabs = { details: this.tab('details', 'Details'), sql: this.tab('sql', 'SQL') };
  private readonly fold = button(icon('chevron'), () => this.show(this.shown ? null : this.lastShown), {
    class: 'flat fold',
    'aria-label': 'Bottom pane',
  });
  private readonly handle = element('div', {
    class: 'handle',
    role: 'separator',
    tabindex: '0',
    'aria-label': 'Height of the bottom pane',
  });
  private height = 0;

  constructor() {
    const tablist = element('div', { role: 'tablist' }, this.tabs.details, this.tabs.sql);
    this.element.append(this.handle, element('div', { class: 'tabs' }, tablist, this.fold));
    this.element.append(this.panels.details, this.panels.sql);
    this.handle.addEventListener('pointerdown', (press) => {
      const before = this.height;
      followDrag(this.handle, press, (event) => this.resize(before + press.clientY - event.clientY));
    });
    onArrows(this.handle, 'ArrowDown', 'ArrowUp', (step) => this.resize(this.height + step * KEY_STEP));
    onArrows(tablist, 'ArrowLeft', 'ArrowRight', () => {
      this.show(document.activeElement === this.tabs.sql ? 'details' : 'sql');
      this.tabs[this.lastShown].focus();
    });
    window.addEventListener('resize', () => this.resize(this.height));
    this.resize(Math.min(250, window.innerHeight * 0.3));
    this.show(null);
  }

  show(shown: Tab | null): void {
    this.shown = shown;
    this.lastShown = shown ?? this.lastShown;
    for (const tab of ['details', 'sql'] as const) {
      this.panels[tab].hidden = tab !== shown;
      this.tabs[tab].setAttribute('aria-selected', String(tab === shown));
      this.tabs[tab].tabIndex = tab === this.lastShown ? 0 : -1;
    }
    this.handle.hidden = !shown;
    this.fold.setAttribute('aria-expanded', String(!!shown));
  }

  /** Shows the SQL tab, ready for typing. */
  editSql(): void {
    this.show('sql');
    this.panels.sql.querySelector('textarea')?.focus();
  }

  private tab(tab: Tab, label: string): HTMLButtonElement {
    return button(label, () => this.show(tab), { id: `${tab}-tab`, role: 'tab', 'aria-controls': `${tab}-panel` });
  }

  private resize(height: number): void {
    this.height = Math.round(clamp(height, LEAST_HEIGHT, window.innerHeight - HEIGHT_ABOVE));
    this.element.style.setProperty('--height', `${this.height}px`);
    this.handle.setAttribute('aria-valuenow', String(Math.round((100 * this.height) / window.innerHeight)));
  }
}

function panel(tab: Tab): HTMLElement {
  return element('div', { id: `${tab}-panel`, role: 'tabpanel', 'aria-labelledby': `${tab}-tab` });
}

function onArrows(target: HTMLElement, less: string, more: string, react: (step: number) => void): void {
  target.addEventListener('keydown', (event) => {
    if (event.key !== less && event.key !== more) return;
    event.preventDefault();
    react(event.key === more ? 1 : -1);
  });
}
