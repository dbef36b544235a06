/** One document in this tab: its content, its undo history, and how much of it is stored. */
import { History } from "../history";
import { sizeOf, type Work } from "../work";
import { clearJournal, writeJournal } from "./journal";
import { patchBetween } from "./patch";
import {
  type Content,
  markShared,
  newId,
  storedRevision,
  type Version,
  writeDraft,
  writeView,
} from "./store";

/** Storing a larger draft takes long enough to feel, so it is not done at each key. */
const SAVED_AT_ONCE = 200_000;
const SAVE_DELAY_MS = 1500;

export interface DraftListener {
  /** Another tab changed the draft first, so this one has gone on under a new id. */
  onCopied(draft: Draft, oldId: string): void;
  onFailure(error: unknown): void;
}

export class Draft {
  readonly history = new History<Work>();
  latest: Version;

  /** Begins the name of each revision that this object makes. */
  private readonly writer = newId();
  private edits = 0;
  private isUnsaved = false;
  private isInJournal = false;
  private stored: Version | undefined;
  private writing: Version | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  /** What has no `revision` is not stored until it is edited. */
  constructor(
    public id: string,
    { content, revision }: { content: Content; revision?: string },
    private readonly listener: DraftListener,
  ) {
    this.latest = { content, revision: revision ?? this.nextRevision() };
    if (revision) this.stored = this.latest;
  }

  get isSaved() {
    return !this.isUnsaved;
  }

  /** Whether another tab has stored a later revision, and nothing here would be lost by taking it. */
  async isOutdated() {
    const revision = await storedRevision(this.id);
    return this.isSaved && revision !== undefined && revision !== this.latest.revision;
  }

  edit(change: Partial<Content>) {
    const content = { ...this.latest.content, ...change };
    this.latest = { content, revision: this.nextRevision() };
    this.isUnsaved = true;
    // An edit may wait only if the journal could hold it.
    const base = this.writing ?? this.stored;
    const canWait = base && sizeOf(content.work) >= SAVED_AT_ONCE && patchBetween(base.content, content);
    if (canWait) this.timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS);
    else void this.save();
  }

  /** Looking at a document is no edit. */
  look(view: Content["view"]) {
    this.latest = { ...this.latest, content: { ...this.latest.content, view } };
    if (this.stored || this.writing) writeView(this.id, view).catch(this.listener.onFailure);
  }

  /** Until the next edit, opening `link` comes back to this draft. */
  noteLink(link: string) {
    void this.save();
    if (this.stored || this.writing)
      markShared(this.id, this.latest.revision, link).catch(this.listener.onFailure);
  }

  /** Leaves what is stored as it is, and goes on as another draft. */
  branch(name: string) {
    this.id = newId();
    this.stored = undefined;
    this.latest = { ...this.latest, content: { ...this.latest.content, name } };
  }

  /** For when the page is about to go. Gives false if edits may be lost. */
  secure(): boolean {
    if (this.isSaved) return true;
    const isSafe = this.updateJournal();
    void this.save();
    return isSafe;
  }

  async save() {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.writing) return;
    try {
      while (this.isUnsaved && this.timer === undefined) await this.write();
    } catch (error) {
      this.listener.onFailure(error);
    } finally {
      this.writing = undefined;
    }
  }

  private async write() {
    const [id, version] = [this.id, this.latest];
    this.writing = version;
    const isOurs = (revision: string) =>
      revision === this.stored?.revision || revision.startsWith(this.writer);
    if (await writeDraft(id, version, isOurs)) {
      this.stored = version;
      this.isUnsaved = version.revision !== this.latest.revision;
      const { view } = this.latest.content;
      if (view !== version.content.view) this.look(view);
    } else {
      const { name } = this.latest.content;
      this.branch(name && `${name} (copy)`);
      this.listener.onCopied(this, id);
    }
    if (this.isInJournal) this.updateJournal();
  }

  private updateJournal() {
    if (this.isSaved) clearJournal(this.writer);
    this.isInJournal = this.isUnsaved;
    return this.isSaved || writeJournal(this.writer, this.id, this.latest, this.stored, this.writing);
  }

  private nextRevision() {
    return `${this.writer}.${this.edits++}`;
  }
}
