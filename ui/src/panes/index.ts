/* The panes around the timeline. Each fills the parent that it is given. */
import './panes.css';

export { mountDetails } from './details';
export { showHelp } from './help';
export { mountReport } from './report';
export { mountSearch } from './search';
export { mountSql } from './sql';
