/* The timeline: joins the overview, the axis, the list of tracks and the canvas, and draws a frame when one is due. */
import { element } from '../dom';
import { Painter } from '../draw/painter';
import type { Point } from '../draw/painter';
import { Scale } from '../draw/surface';
import type { Engine } from '../engine';
import type { ItemRef, Place } from '../protocol';
import type { Store } from '../state';
import { Axis } from './axis';
import { paintBackdrop } from './backdrop';
import { Camera, clamp, extentOf } from './camera';
import { SharpCanvas } from './canvas';
import { Flight } from './flight';
import { listenToPointers, listenToSwipes, listenToWheel, pointIn } from './gestures';
import { Overview } from './overview';
import { ticksOf } from './ticks';
import { TrackList } from './track_list';
import './timeline.css';

function isSame(one: ItemRef | null, other: ItemRef | null): boolean {
  return one?.table === other?.table && one?.id === other?.id;
}

export class Timeline {
  readonly element = element('section', { id: 'timeline', 'aria-label': 'Timeline', 'aria-busy': 'true' });
  readonly camera: Camera;
  readonly list: TrackList;
  readonly flight: Flight;
  private readonly empty = element('p', { class: 'empty', role: 'status' });
  private readonly plot = element('div', { class: 'plot' }, this.empty);
  private readonly axis = new Axis();
  private readonly canvas: SharpCanvas;
  private readonly painter: Painter;
  private readonly overview: Overview;
  private frameRequest = 0;
  /** Null while the pointer is elsewhere. */
  private pointerX: number | null = null;
  /** An item that was revealed before its details, and so its life, were known. */
  private revealing: Place | null = null;
  /** Where the arrow keys go on from. Each step waits for the one before. */
  private lastPlace: Place | null = null;
  private stepping = Promise.resolve();

  constructor(
    private readonly store: Store,
    engine: Engine,
  ) {
    const requestFrame = () => this.requestFrame();
    // A frame later, the old picture would have been shown at the wrong size.
    const onResize = () => this.draw();
    this.camera = new Camera(store);
    this.painter = new Painter(store, engine, requestFrame);
    this.list = new TrackList(store, (track) => this.painter.heightOf(track), requestFrame);
    this.flight = new Flight(this.camera, () => this.pivot(), requestFrame);
    this.overview = new Overview(store, this.camera, this.painter, onResize);
    this.canvas = new SharpCanvas(this.plot, onResize);
    const { overview, axis, list, plot } = this;
    this.element.append(overview.labels, overview.element, axis.base, axis.element);
    this.element.append(list.element, plot, list.scrollbar.element, axis.overlay);

    this.listen();
    store.watch(['view', 'range', 'selected', 'details', 'search', 'dark'], requestFrame);
    store.watch(['reveal'], ({ reveal }) => reveal && this.reveal(reveal));
    store.watch(['details'], () => this.revealLife());
  }

  /** Left and right: through a track's items, or out of and into a group. */
  stepAcross(step: number): void {
    const row = this.list.cursor;
    if (row?.group && row.open === step < 0) this.list.toggleAtCursor();
    if (!row?.track) return;
    const next = async () => {
      const { view, selected, details } = this.store.state;
      const known = details?.place ?? (isSame(this.lastPlace, selected) ? this.lastPlace : null);
      const time = known?.ts ?? (step > 0 ? view.start : view.end);
      const from = known?.uri === row.track.uri ? known : time;
      const place = await this.painter.neighbour(row.track, from, step > 0 ? 'next' : 'previous');
      if (!place) return;
      this.select(place);
      this.camera.follow(extentOf({ place, life: [] }));
    };
    // If the tiles cannot be had, the track itself says so.
    this.stepping = this.stepping.then(next).catch(() => undefined);
  }

  private listen(): void {
    const { plot, store, camera, list } = this;
    const scrollBy = (pixels: number) => list.scrollTo(list.scroll + pixels);
    const target = { plot, store, camera, scrollBy, click: (point: Point) => this.click(point) };
    listenToWheel(this.element, target);
    listenToPointers(plot, target);
    listenToPointers(this.axis.element, { ...target, click: () => store.set({ range: null }) });
    listenToSwipes(list.element, scrollBy);
    plot.addEventListener('dblclick', () => store.state.details && camera.fit(extentOf(store.state.details)));
    plot.addEventListener('pointerleave', () => this.painter.hover(null));
    plot.addEventListener('pointermove', (event) => this.painter.hover(event.buttons ? null : pointIn(plot, event)));
    this.element.addEventListener('pointermove', (event) => (this.pointerX = pointIn(plot, event).x));
    this.element.addEventListener('pointerleave', () => (this.pointerX = null));
  }

  private click(point: Point): void {
    const isHeading = !!this.list.rowAt(point.y)?.group;
    this.list.clickAt(point.y);
    if (!isHeading) this.select(this.painter.itemAt(point));
  }

  private select(place: Place | null): void {
    const { selected } = this.store.state;
    this.lastPlace = place;
    const item = place && { table: place.table, id: place.id };
    this.store.set({ selected: isSame(item, selected) ? selected : item, range: null });
  }

  /** Where zooming by key centres: on the pointer, or else on the selection if it is in view. */
  private pivot(): number {
    if (this.pointerX !== null && this.pointerX >= 0) return clamp(this.pointerX / this.canvas.width, 0, 1);
    const { view, details } = this.store.state;
    const share = details ? new Scale(view, 1).x(details.place.ts + details.place.dur / 2) : -1;
    return share >= 0 && share <= 1 ? share : 0.5;
  }

  private reveal(place: Place): void {
    this.revealing = place;
    this.store.set({ reveal: null });
    this.list.reveal(place.uri);
    // Only a job has a life, and moving twice would be harder to follow than waiting for it.
    if (place.table !== 'gpu_job') this.camera.reveal(extentOf({ place, life: [] }));
    this.revealLife();
  }

  private revealLife(): void {
    const { details, selected } = this.store.state;
    if (!isSame(this.revealing, selected)) this.revealing = null;
    if (!details || !isSame(this.revealing, details.place)) return;
    this.revealing = null;
    if (details.place.table === 'gpu_job') this.camera.reveal(extentOf(details));
  }

  private requestFrame(): void {
    this.element.setAttribute('aria-busy', 'true');
    this.frameRequest ||= requestAnimationFrame(() => {
      this.flight.advance();
      this.frameRequest = 0;
      this.draw();
      if (this.flight.moving) this.requestFrame();
    });
  }

  private draw(): void {
    const { canvas, list } = this;
    const { view, range, selected, details, filter } = this.store.state;
    const scale = new Scale(view, Math.max(1, this.plot.getBoundingClientRect().width));
    const ticks = ticksOf(scale);
    list.measure();
    paintBackdrop(canvas, list, ticks);
    const { context, pixelRatio, height } = canvas;
    this.painter.paint({ context, pixelRatio, scale, height, bands: list.bands(), bandOf: (uri) => list.bandOf(uri) });
    this.overview.render();
    this.axis.render(scale, ticks, range);
    list.render();
    const emptiness = filter ? 'No track matches the filter.' : 'This trace has nothing to draw.';
    this.empty.textContent = list.isEmpty ? emptiness : '';
    const isBusy = this.painter.busy || this.frameRequest !== 0 || (!!selected && !details);
    this.element.setAttribute('aria-busy', String(isBusy));
  }
}
