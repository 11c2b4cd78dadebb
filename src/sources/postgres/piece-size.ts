import { LEAST_BYTES_A_COLUMN, type SourceContext } from '../piece.js';

/** A server sends rows little faster than a link takes them, so the link would stand idle while a much larger piece fills. */
const GROWTH = 1.2;
/** The link has the last piece still to carry when all else is done, so none takes more than this of the rows to come. */
const SHARE_OF_REST = 1 / 10;

/** Tells when a piece is full. Pieces grow, and shrink again towards the end that the server's statistics foretell. */
export class PieceSize {
  private maxBytes: number;
  private readonly leastBytes: number;

  constructor(
    private readonly context: Pick<SourceContext, 'firstPieceBytes' | 'pieceBytes' | 'pieceRows'>,
    columns: number,
    private rowsToCome: number,
  ) {
    const { pieceBytes, firstPieceBytes = pieceBytes } = context;
    this.leastBytes = Math.min(Math.max(firstPieceBytes, LEAST_BYTES_A_COLUMN * columns), pieceBytes);
    this.maxBytes = this.leastBytes;
  }

  isFull(rows: number, bytes: number): boolean {
    const hasItsShare = this.rowsToCome > 0 && rows >= this.rowsToCome * SHARE_OF_REST;
    return rows >= this.context.pieceRows || bytes >= (hasItsShare ? this.leastBytes : this.maxBytes);
  }

  /** A piece of so many rows was closed. */
  next(rows: number): void {
    this.rowsToCome -= rows;
    this.maxBytes = Math.min(this.maxBytes * GROWTH, this.context.pieceBytes);
  }
}
