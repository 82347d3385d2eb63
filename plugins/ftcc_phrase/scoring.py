"""The kernel that parses texts into a dictionary's symbols, and adds up their code lengths in every class at once.

Short texts are folded into one buffer and looked up together, since the end of each short loop is a mispredicted
branch. The dictionary comes as one table of addresses and numbers, because each array argument would add a tenth to
the cost of classifying one text. `Scorer` builds it, and keeps alive what it points to.
"""

import numpy as np
from numpy import float64, int8, int16, int32, int64, uint8, uint32, uint64

from ftcc_core import kernel, pointer, step, string_at
from ftcc_phrase.dictionary import BASE_STEP, ESCAPE, SPARSE_WIDTH, SYMBOL_BITS
from ftcc_phrase.index import Index, find, locate, read
from ftcc_phrase.machine import (
    WHOLE_LANES,
    Pointer,
    add_narrow,
    add_scaled,
    add_widened,
    allocate,
    lanes_of,
    load_lanes,
    release,
    store,
    zero_block,
)
from ftcc_phrase.reading import (
    CASED,
    DEPTH,
    DETAILS,
    FIELDS,
    GRAM_COUNT,
    GRAM_LENGTHS,
    LEADING,
    SAMPLING,
    SYMBOLS_A_LETTER,
    WORD_LENGTHS,
)
from ftcc_phrase.scratch import Work, bytes_for, lay_out
from ftcc_phrase.tokens import (
    LAST_POSITION,
    add_shapes,
    bare_key,
    exact_key,
    find_starts,
    fold,
    gram_key,
    room_for,
    spell,
    token_at,
)

# Places in `tables`, after those of the `Reading`. An index takes three.
WORDS, PAIRS, GRAMS = range(FIELDS, FIELDS + 9, 3)
EMPHASIS, DENSE, SPARSE, BITS, CLASSES, SYMBOLS, DENSE_ROWS, NARROW_ROWS, ESCAPE_ENTRY, START_ENTRY = range(
    FIELDS + 9, FIELDS + 19
)
# An entry is a symbol with its base length above it, so that one look-up gives both.
SYMBOL = (1 << SYMBOL_BITS) - 1
# A pair's key is its parts' entries times these, added.
FIRST_FACTOR, SECOND_FACTOR = 0x2C1B3C6D, 0x297A2D39
# A batch stays in the first-level cache, and a byte tells its texts apart.
BATCH_LETTERS, BATCH_TEXTS = 2048, 255


@step
def _index_at(tables: Pointer, first: int) -> Index:
    return Index(pointer(tables[first], uint32), pointer(tables[first + 1], uint32), tables[first + 2])


@step
def _look_up_words(tables: Pointer, tokens: int, details: int, work: Work) -> None:
    """A word is sought as it is written, and then by its bare letters. Short loops overlap better than a long one."""
    index, escape, bits = _index_at(tables, WORDS), uint32(tables[ESCAPE_ENTRY]), tables[DETAILS]
    starts, keys, entries, cased = work.starts, work.keys, work.entries, tables[CASED]
    for token in range(tokens):
        keys[token] = bare_key(work, int64(starts[token]), int64(starts[token + 1]))
    for token in range(tokens):
        entries[token] = find(index, keys[token], escape)
    if cased or details & bits:
        for token in range(tokens):
            start, end = int64(starts[token]), int64(starts[token + 1])
            keys[token] = exact_key(work, start, end, uint64(keys[token]), uint64(bits))
        for token in range(tokens):
            entries[token] = find(index, keys[token], escape if cased else entries[token])


@step
def _mark_starts(tables: Pointer, texts: int, work: Work) -> None:
    start = tables[START_ENTRY]
    for text in range(texts):
        work.entries[work.firsts[text]], work.stamps[start & SYMBOL] = start, 0


@step
def _list_unknown(tables: Pointer, tokens: int, work: Work) -> None:
    escape, unknown = uint32(tables[ESCAPE_ENTRY]), 0
    for token in range(tokens):
        work.unknown[unknown] = token
        unknown += work.entries[token] == escape
    work.unknown[unknown] = tokens


@step
def _look_up_pairs(tables: Pointer, tokens: int, work: Work) -> None:
    """Puts a pair in the place of its second part, and clears the stamps that the batch will read."""
    index, keys, entries, slots = _index_at(tables, PAIRS), work.keys, work.entries, work.rows
    for token in range(0, tokens, WHOLE_LANES):
        first = add_scaled(lanes_of(int32(0)), load_lanes(entries, token), FIRST_FACTOR)
        store(keys, token, add_scaled(first, load_lanes(entries, token + 1), SECOND_FACTOR))
    for token in range(tokens - 1):
        slots[token] = locate(index, keys[token])
    for token in range(tokens - 1):
        entries[token + 1] = entry = read(index, int64(slots[token]), keys[token], entries[token + 1])
        work.stamps[entry & SYMBOL] = 0


@step
def _parse_batch(tables: Pointer, texts: int, end: int, details: int, work: Work) -> None:
    """Fills in the entries and the unknown tokens, and turns `firsts` from letters into tokens."""
    tokens = find_starts(work, end)
    for text in range(texts):
        work.firsts[text] = token_at(work, int64(work.firsts[text]))
    work.firsts[texts] = tokens
    _look_up_words(tables, tokens, details, work)
    for joins in range(tables[DEPTH] + 1):
        if joins:
            _look_up_pairs(tables, tokens, work)
        _mark_starts(tables, texts, work)
        if not joins:
            _list_unknown(tables, tokens, work)


@step
def _spell_unknown(tables: Pointer, first: int, last: int, unknown: int, work: Work) -> tuple[int, int, int, int]:
    """Spells the text's unknown words, from `work.unknown[unknown]` on, and lists their shapes in `work.keys`.

    Returns the next text's first unknown word, the numbers of spelled letters and of shapes, and about how many bytes
    the words take as text.
    """
    filled = shapes = written = 0
    work.spelled[0], has_shapes = 0, tables[CASED] | tables[LEADING] | tables[WORD_LENGTHS]
    while work.unknown[unknown] < last:
        token = int64(work.unknown[unknown])
        start, position = int64(work.starts[token]), lanes_of(int32(token - first))
        length = spell(work, start, int64(work.starts[token + 1]), filled, tables)
        for at in range(filled, filled + length + 1, WHOLE_LANES):
            store(work.spelled_at, at, position)
        if has_shapes and length:
            store(work.positions, shapes, position)
            shapes = add_shapes(work, start, length, tables, work.keys, shapes)[1]
        filled, unknown = filled + length + (length > 0), unknown + 1
        written += (length or 3) << (work.letters[start] > ord("z"))
    store(work.spelled, filled, zero_block())
    return unknown, filled, shapes, written


@step
def _look_up_grams(tables: Pointer, filled: int, count: int, work: Work) -> int:
    """Lists the n-grams after `count` shapes, and turns all their keys into entries, or 0. Returns their number.

    One loop serves all the words: an n-gram that runs from one into the next is in no dictionary.
    """
    index, keys, most = _index_at(tables, GRAMS), work.keys, uint64(0xFFFFFFFF >> tables[SAMPLING])
    for place in range(GRAM_LENGTHS, GRAM_LENGTHS + tables[GRAM_COUNT]):
        length = tables[place]
        for at in range(filled):
            key = gram_key(work.spelled, at, length)
            keys[count], work.positions[count] = key << uint64(tables[SAMPLING]), work.spelled_at[at]
            count += key <= most
    for at in range(count):
        keys[at] = entry = find(index, keys[at], uint32(0))
        work.stamps[entry & SYMBOL] = 0
    return count


@step
def _list_if_new(entry: uint32, position: int, emphasis: Pointer, stamp: int, work: Work, end: int) -> int:
    symbol = entry & SYMBOL
    work.rows[end], work.weights[end] = symbol, emphasis[position if position < LAST_POSITION else LAST_POSITION]
    is_new = work.stamps[symbol] != uint8(stamp)
    work.stamps[symbol] = stamp
    return end + is_new


@step
def _list_distinct(tables: Pointer, first: int, last: int, grams: int, stamp: int, work: Work) -> tuple[int, int, int]:
    """Lists each of a text's symbols once. Returns their number, all base lengths, and the number of known n-grams."""
    emphasis, end, base, known = pointer(tables[EMPHASIS], uint8), 0, 0, 0
    work.stamps[ESCAPE] = stamp  # It saves nothing in any class.
    for token in range(first, last):
        entry = work.entries[token]
        end, base = _list_if_new(entry, token - first, emphasis, stamp, work, end), base + (entry >> SYMBOL_BITS)
    for at in range(grams):
        entry = work.keys[at]
        end = _list_if_new(entry, int64(work.positions[at]), emphasis, stamp, work, end)
        base, known = base + (entry >> SYMBOL_BITS), known + (entry != 0)
    return end, base, known


@step
def _add_sparse(tables: Pointer, end: int, work: Work) -> int:
    """Adds the rare symbols' savings, and leaves only the others in the list. Returns where that ends."""
    sparse, dense_rows, kept = pointer(tables[SPARSE], uint32), tables[DENSE_ROWS], 0
    for at in range(end):
        row, weight = work.rows[at], work.weights[at]
        if row < dense_rows:
            work.rows[kept], work.weights[kept] = row, weight
            kept += 1
        else:
            for item in range((row - dense_rows) * SPARSE_WIDTH, (row - dense_rows + 1) * SPARSE_WIDTH):
                work.totals[sparse[item] >> 8] += int8(sparse[item]) * weight
    return kept


@step
def _add_savings(tables: Pointer, end: int, work: Work) -> None:
    """Sums the listed rows times their weights, in `work.totals`."""
    dense, classes, together = pointer(tables[DENSE], int8), tables[CLASSES], tables[NARROW_ROWS]
    for column in range(0, classes, WHOLE_LANES):
        store(work.totals, column, lanes_of(int32(0)))
    if tables[DENSE_ROWS] < tables[SYMBOLS]:
        end = _add_sparse(tables, end, work)
    first = 0
    while first < end:
        last = min(first + together, end)
        for column in range(0, classes, WHOLE_LANES):
            total = lanes_of(int16(0))
            for at in range(first, last):
                total = add_narrow(total, dense, work.rows[at] * classes + column, work.weights[at])
            store(work.totals, column, add_widened(load_lanes(work.totals, column), total))
        first = last


@step
def _write_parse(tokens: int, grams: int, work: Work, parse: Pointer) -> None:
    """The numbers of tokens and of n-grams; then each token's symbol and start; then each n-gram's and its position."""
    parse[0], parse[1] = tokens, grams
    for at in range(tokens + grams):
        is_token = at < tokens
        parse[2 * at + 2] = (work.entries[at] if is_token else work.keys[at - tokens]) & SYMBOL
        parse[2 * at + 3] = work.starts[at] if is_token else work.positions[at - tokens]


@step
def _size_batch(tables: Pointer, texts: int, work: Work, bits: Pointer, parse: int) -> None:
    classes, costs, unknown = tables[CLASSES], pointer(tables[BITS], float64), 0
    unit, slack, gram_discount = costs[0], costs[1], costs[2]
    for text in range(texts):
        first, last = int64(work.firsts[text]), int64(work.firsts[text + 1])
        grams = written = 0
        if work.unknown[unknown] < last:
            unknown, filled, shapes, written = _spell_unknown(tables, first, last, unknown, work)
            grams = _look_up_grams(tables, filled, shapes, work)
        if parse:
            _write_parse(last, grams, work, pointer(parse, int32))
        end, base, known = _list_distinct(tables, first, last, grams, text + 1, work)
        _add_savings(tables, end, work)
        shared = BASE_STEP * base + slack * (last - first + known) + 8.0 * written - gram_discount * known
        for c in range(classes):
            bits[text * classes + c] = shared - unit * work.totals[c]


@kernel(_nrt=False)
def size_texts(holder: int, address: int, bits: np.ndarray, parse: int) -> bool:
    """Fills in `bits`, texts × classes, and returns whether there was memory for that.

    `address` is that of the tables. Where `parse` is not 0, the parse of the only text is written there.
    """
    tables, texts = pointer(address, int64), bits.shape[0]
    memory = room = text = 0
    work = lay_out(memory, (0, 0, 0, 0))
    while text < texts:
        first, end, details = text, 0, 0
        while text < texts and text - first < BATCH_TEXTS and end < BATCH_LETTERS:
            string = string_at(holder, text)
            needed = end + room_for(string, tables)
            if needed > room:
                if end:
                    break
                room = needed + 4 * BATCH_LETTERS * (texts > 1)
                counts = room, room * tables[SYMBOLS_A_LETTER], tables[CLASSES], tables[SYMBOLS]
                release(memory)
                memory = allocate(bytes_for(counts))
                if not memory:
                    return False
                work = lay_out(memory, counts)
            work.firsts[text - first] = end
            end, found = fold(string, tables, work, end)
            text, details = text + 1, details | found
        _parse_batch(tables, text - first, end, details, work)
        rows = pointer(int64(bits.ctypes.data) + 8 * first * tables[CLASSES], float64)
        _size_batch(tables, text - first, work, rows, parse)
    release(memory)
    return True
