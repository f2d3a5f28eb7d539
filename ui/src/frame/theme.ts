/* Light or dark: the system's choice, until the user makes one. */
import type { Store } from '../state';

export class Theme {
  private readonly system = matchMedia('(prefers-color-scheme: dark)');

  /** Make it before anything else watches `dark`, so that the styles have changed when the canvas reads them. */
  constructor(
    private readonly store: Store,
    public chosen: 'light' | 'dark' | null,
  ) {
    this.system.addEventListener('change', () => this.apply());
    this.apply();
    store.watch(['dark'], ({ dark }) => (document.documentElement.dataset.theme = dark ? 'dark' : 'light'));
  }

  toggle(): void {
    this.choose(this.store.state.dark ? 'light' : 'dark');
  }

  choose(theme: Theme['chosen']): void {
    this.chosen = theme;
    this.apply();
  }

  private apply(): void {
    this.store.set({ dark: this.chosen ? this.chosen === 'dark' : this.system.matches });
  }
}
