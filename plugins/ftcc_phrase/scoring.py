"""The kernel that parses texts into a dictionary's symbols, and adds up their code lengths in every class at once.

Short texts are folded into one buffer and looked up together, since the end of each short loop is a mispredicted
branch. The dictionary comes as one table of addresses and numbers, because each array argument would add a tenth to
the cost of classifying one text. `Scorer` builds it, and keeps alive what it points to.
"""

import numpy as np
from numpy import float64, int8, int16, int32, int64, uint8, uint32, uint64

from ftcc_core import kernel, pointer, step, string_at
from ftcc_phrase.dictionary import BASE_STEP, SPARSE_WIDTH, SYMBOL_BITS
from ftcc_phrase.index import Index, look_up, read, slot_of
from ftcc_phrase.machine import (
    BLOCK,
    WHOLE_LANES,
    Pointer,
    add_narrow,
    add_scaled,
    add_widened,
    allocate,
    append_places,
    between,
    choose,
    lanes_of,
    load_lanes,
    lowest_bit,
    prefetch,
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
    is_sampled,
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
# Set in the entry of a word whose bare letters do not settle which it is.
IN_DOUBT = 1 << 31
# A pair's key is its parts' entries times these, added.
FIRST_FACTOR, SECOND_FACTOR = 0x2C1B3C6D, 0x297A2D39
# A batch stays in the first-level cache, and a byte tells its texts apart.
BATCH_LETTERS, BATCH_TEXTS = 2048, 255


@step
def _index_at(tables: Pointer, first: int) -> Index:
    return Index(pointer(tables[first], uint64), pointer(tables[first + 1], uint32), tables[first + 2])


@step
def _list_places(items: Pointer, first: int, end: int, low: int, places: Pointer) -> int:
    """Lists where the items are at least `low`, which is above 0. Returns how many are."""
    count = 0
    store(items, end, lanes_of(int32(0)))
    for at in range(first, end, WHOLE_LANES):
        count = append_places(places, count, between(load_lanes(items, at), low, -1), at)
    return count


@step
def _look_up_words(tables: Pointer, tokens: int, work: Work) -> None:
    """By their bare letters. Short loops overlap better than a long one."""
    index, escape = _index_at(tables, WORDS), uint32(tables[ESCAPE_ENTRY] | IN_DOUBT)
    starts, keys, entries = work.starts, work.keys, work.entries
    for token in range(tokens):
        keys[token] = bare_key(work, int64(starts[token]), int64(starts[token + 1]))
    for token in range(tokens):
        entries[token] = look_up(index, keys[token], escape)


@step
def _mark_starts(tables: Pointer, texts: int, work: Work) -> None:
    for text in range(texts):
        work.entries[work.firsts[text]] = tables[START_ENTRY]


@step
def _settle_doubts(tables: Pointer, tokens: int, work: Work) -> None:
    """Seeks the words that have variants as they are written, and lists the unknown words."""
    index, escape, cased = _index_at(tables, WORDS), uint32(tables[ESCAPE_ENTRY]), tables[CASED]
    unknown = 0
    for doubt in range(_list_places(work.entries, 0, tokens, IN_DOUBT, work.unknown)):
        token = int(work.unknown[doubt])
        entry = uint32(work.entries[token] - IN_DOUBT)
        if cased or entry != escape:
            start, end = int64(work.starts[token]), int64(work.starts[token + 1])
            key = uint32(exact_key(work, start, end, uint64(work.keys[token]), uint64(tables[DETAILS])))
            entry = uint32(look_up(index, key, escape if cased else entry) & IN_DOUBT - 1)
        work.entries[token], work.unknown[unknown] = entry, token
        unknown += entry == escape
    work.unknown[unknown] = tokens


@step
def _look_up_pairs(tables: Pointer, tokens: int, work: Work) -> None:
    """Puts a pair in the place of its second part."""
    index, keys, entries = _index_at(tables, PAIRS), work.keys, work.entries
    for token in range(0, tokens, WHOLE_LANES):
        first = add_scaled(lanes_of(int32(0)), load_lanes(entries, token), FIRST_FACTOR)
        store(keys, token, add_scaled(first, load_lanes(entries, token + 1), SECOND_FACTOR))
    for token in range(tokens - 1):  # Pairs repeat far less than words, so their slots are seldom in the cache.
        work.rows[token] = slot = slot_of(index, keys[token])
        prefetch(index.slots, slot)
    for token in range(tokens - 1):
        entries[token + 1] = read(index, int64(work.rows[token]), keys[token], entries[token + 1])


@step
def _parse_batch(tables: Pointer, texts: int, end: int, work: Work) -> None:
    """Fills in the entries and the unknown tokens, and turns `firsts` from letters into tokens."""
    tokens = find_starts(work, end)
    for text in range(texts):
        work.firsts[text] = token_at(work, int64(work.firsts[text]))
    work.firsts[texts] = tokens
    _look_up_words(tables, tokens, work)
    for joins in range(tables[DEPTH] + 1):
        if joins:
            _look_up_pairs(tables, tokens, work)
        _mark_starts(tables, texts, work)
        if not joins:
            _settle_doubts(tables, tokens, work)


@step
def _spell_unknown(tables: Pointer, first: int, last: int, unknown: int, work: Work) -> tuple[int, int, int, int]:
    """Spells the text's unknown words, from `work.unknown[unknown]` on, and lists their shapes after its tokens.

    Returns the next text's first unknown word, the number of spelled letters, the end of the list, and about how many
    bytes the words take as text.
    """
    filled, count, written = 0, last - first, 0
    work.spelled[0], has_shapes = 0, tables[CASED] | tables[LEADING] | tables[WORD_LENGTHS]
    while work.unknown[unknown] < last:
        token = int64(work.unknown[unknown])
        start, position = int64(work.starts[token]), lanes_of(int32(token - first))
        length = spell(work, start, int64(work.starts[token + 1]), filled, tables)
        for at in range(filled, filled + length + 1, WHOLE_LANES):
            store(work.spelled_at, at, position)
        if has_shapes and length:
            store(work.positions, count, position)
            count = add_shapes(work, start, length, tables, work.keys, count)[1]
        filled, unknown = filled + length + (length > 0), unknown + 1
        written += (length or 3) << (work.letters[start] > ord("z"))
    store(work.spelled, filled, zero_block())
    return unknown, filled, count, written


@step
def _list_grams(tables: Pointer, filled: int, count: int, work: Work) -> int:
    """Returns the end of the list. An n-gram that runs from one word into the next is in no dictionary."""
    keys, positions, sampling = work.keys, work.positions, tables[SAMPLING]
    for place in range(GRAM_LENGTHS, GRAM_LENGTHS + tables[GRAM_COUNT]):
        length = tables[place]
        if not sampling:
            for at in range(filled):
                keys[count + at], positions[count + at] = gram_key(work.spelled, at, length), work.spelled_at[at]
            count += filled
            continue
        for first in range(0, filled, BLOCK):
            sampled = 0
            for at in range(first, min(first + BLOCK, filled)):
                sampled |= is_sampled(gram_key(work.spelled, at, length), sampling) << at - first
            while sampled:
                at = first + lowest_bit(sampled)
                keys[count], positions[count] = gram_key(work.spelled, at, length) << sampling, work.spelled_at[at]
                count, sampled = count + 1, sampled & sampled - 1
    return count


@step
def _look_up_grams(tables: Pointer, first: int, end: int, work: Work) -> int:
    """Leaves the known n-grams' entries in the list, with their words' emphasis. Returns their number."""
    index, emphasis = _index_at(tables, GRAMS), pointer(tables[EMPHASIS], int8)
    for at in range(first, end):
        work.keys[at] = look_up(index, work.keys[at], uint32(0))
    known = _list_places(work.keys, first, end, 1, work.rows)
    for at in range(first, first + known):
        place = work.rows[at - first]
        entry, position = work.keys[place], work.positions[place]
        work.keys[at], work.positions[at] = entry, position
        work.weights[at] = emphasis[min(int64(position), LAST_POSITION)]
    return known


@step
def _list_tokens(tables: Pointer, first: int, last: int, work: Work) -> None:
    for at in range(0, last - first, WHOLE_LANES):
        store(work.keys, at, load_lanes(work.entries, first + at))
        store(work.weights, at, load_lanes(pointer(tables[EMPHASIS], int8), min(at, LAST_POSITION)))


@step
def _drop_repeats(tables: Pointer, end: int, stamp: uint8, work: Work) -> int64:
    """Lists each entry's row, with the weight 0 if it is a repeat. Returns the sum of the base lengths."""
    base, dense, classes = int64(0), pointer(tables[DENSE], int8), tables[CLASSES]
    for at in range(end):
        entry = int64(work.keys[at])
        symbol = entry & SYMBOL
        work.rows[at] = symbol * classes
        prefetch(dense, symbol * classes)
        work.weights[at] = choose(work.stamps[symbol] == stamp, int32(0), work.weights[at])
        work.stamps[symbol] = stamp
        base += entry >> SYMBOL_BITS
    return base


@step
def _add_sparse(tables: Pointer, end: int, work: Work) -> int:
    """Adds the rare symbols' savings, and leaves only the others in the list. Returns where that ends."""
    sparse, dense_rows, kept = pointer(tables[SPARSE], uint32), tables[DENSE_ROWS], 0
    for at in range(end):
        row, weight = work.keys[at] & SYMBOL, work.weights[at]
        if row < dense_rows:
            work.rows[kept], work.weights[kept] = work.rows[at], weight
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
                total = add_narrow(total, dense, work.rows[at] + column, int16(work.weights[at]))
            store(work.totals, column, add_widened(load_lanes(work.totals, column), total))
        first = last


@step
def _write_parse(tokens: int, end: int, work: Work, parse: Pointer) -> None:
    """The numbers of tokens and of all symbols; then each symbol, with a token's start or an n-gram's position."""
    parse[0], parse[1] = tokens, end
    for at in range(end):
        parse[2 * at + 2] = work.keys[at] & SYMBOL
        parse[2 * at + 3] = work.starts[at] if at < tokens else work.positions[at]


@step
def _size_batch(tables: Pointer, texts: int, stamp: int, work: Work, bits: Pointer, parse: int) -> None:
    """The first text has the `stamp`. Where that is 0, the stamps were not cleared."""
    classes, costs, unknown = tables[CLASSES], pointer(tables[BITS], float64), 0
    unit, slack, gram_discount = costs[0], costs[1], costs[2]
    for text in range(texts):
        first, last = int64(work.firsts[text]), int64(work.firsts[text + 1])
        end, known, written = last - first, 0, 0
        _list_tokens(tables, first, last, work)
        if work.unknown[unknown] < last:
            unknown, filled, end, written = _spell_unknown(tables, first, last, unknown, work)
            end = _list_grams(tables, filled, end, work)
            known = _look_up_grams(tables, last - first, end, work)
            end = last - first + known
        for at in range(0 if stamp else end):
            work.stamps[work.keys[at] & SYMBOL] = 0
        base = _drop_repeats(tables, end, uint8(stamp + text or 1), work)
        if parse:
            _write_parse(last, end, work, pointer(parse, int32))
        _add_savings(tables, end, work)
        shared = BASE_STEP * base + slack * (last - first + known) + 8.0 * written - gram_discount * known
        for c in range(classes):
            bits[text * classes + c] = shared - unit * work.totals[c]


@kernel(_nrt=False, unroll=False)
def size_texts(holder: int, address: int, bits: np.ndarray, parse: int) -> bool:
    """Fills in `bits`, texts × classes, and returns whether there was memory for that.

    `address` is that of the tables. Where `parse` is not 0, the parse of the only text is written there.
    """
    tables, texts = pointer(address, int64), bits.shape[0]
    memory = room = text = stamp = 0
    work = lay_out(memory, (0, 0, 0, 0))
    while text < texts:
        first, end = text, 0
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
                work, stamp = lay_out(memory, counts), 0
            work.firsts[text - first] = end
            text, end = text + 1, fold(string, tables, work, end)
        _parse_batch(tables, text - first, end, work)
        rows = pointer(int64(bits.ctypes.data) + 8 * first * tables[CLASSES], float64)
        if texts > 1 and not 0 < stamp <= BATCH_TEXTS + 1 - (text - first):  # One text clears only those that it reads.
            for at in range(0, tables[SYMBOLS], BLOCK):
                store(work.stamps, at, zero_block())
            stamp = 1
        _size_batch(tables, text - first, stamp, work, rows, parse)
        stamp += text - first
    release(memory)
    return True
