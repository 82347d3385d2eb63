"""The kernels' scratch memory, laid out in one allocation from the table that `Work` is."""

from typing import Annotated, Any, NamedTuple, get_args

from numba import extending, int32, int64, types, uint8, uint32

from ftcc_phrase.machine import BLOCK, Pointer, intrinsic

# An array has an item for each folded letter, symbol of a parse, class, or symbol of the dictionary.
LETTERS, PARSE, CLASSES, DICTIONARY = range(4)
# Vectors reach past the end of what is in use, so every array has this many items more.
MARGIN = 2 * BLOCK


class Work(NamedTuple):
    characters: Annotated[Pointer, uint8, LETTERS, 4]
    """A copy of one text, with zeros after it."""
    letters: Annotated[Pointer, uint8, LETTERS, 1]
    details: Annotated[Pointer, uint8, LETTERS, 1]
    """Each letter's case, accents and alphabet."""
    starts: Annotated[Pointer, int32, LETTERS, 1]
    """Token `t` is `letters[starts[t]:starts[t + 1]]`, with zeros after it where the text has spaces."""
    blocks: Annotated[Pointer, int64, LETTERS, 1]
    """For each block of letters, the number of tokens before it, above a mask of those that start in it."""
    firsts: Annotated[Pointer, int32, LETTERS, 1]
    """Where each text of a batch begins."""
    entries: Annotated[Pointer, uint32, LETTERS, 1]
    """Each token's symbol."""
    unknown: Annotated[Pointer, int32, LETTERS, 1]
    spelled: Annotated[Pointer, uint8, LETTERS, 2]
    """One text's unknown words, with a 0 between each two."""
    spelled_at: Annotated[Pointer, int32, LETTERS, 2]
    """The position in the text of each spelled letter's word."""
    keys: Annotated[Pointer, uint32, PARSE, 1]
    """The batch's keys. Later, one text's entries: its tokens', and then its n-grams'."""
    positions: Annotated[Pointer, int32, PARSE, 1]
    """The position of each n-gram in `keys`."""
    rows: Annotated[Pointer, int32, PARSE, 1]
    """Slots and places during look-ups. Later, where each of one text's symbols has its dense savings."""
    weights: Annotated[Pointer, int32, PARSE, 1]
    totals: Annotated[Pointer, int32, CLASSES, 1]
    stamps: Annotated[Pointer, uint8, DICTIONARY, 1]
    """Tells which symbols the present text has used."""


class _WorkType(types.NamedTuple):
    pass


@extending.register_model(_WorkType)
class _WorkModel(extending.models.TupleModel):
    """Steps take it as one value. numba would take it apart for each call, and that is slow to compile."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


_ARRAYS = tuple(get_args(annotation)[1:] for annotation in Work.__annotations__.values())


def _arrays(builder: Any, address: Any, counts: Any) -> list[Any]:
    """The address of each array, and then of the end. Each takes whole blocks."""
    addresses, number = [address], address.type
    for item, unit, each in _ARRAYS:
        count = builder.and_(builder.add(builder.extract_value(counts, unit), number(MARGIN + BLOCK)), number(-BLOCK))
        addresses.append(builder.add(addresses[-1], builder.mul(count, number(each * item.bitwidth // 8))))
    return addresses


@intrinsic
def bytes_for(typing: Any, counts: Any) -> Any:
    """`counts` has the number of letters, of a parse's symbols, of classes and of the dictionary's symbols."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _arrays(builder, context.get_constant(int64, 0), arguments[0])[-1]

    return int64(types.UniTuple(int64, 4)), generate


@intrinsic
def lay_out(typing: Any, address: Any, counts: Any) -> Any:
    work = _WorkType([types.CPointer(item) for item, _, _ in _ARRAYS], Work)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = zip(_arrays(builder, *arguments)[:-1], work.types, strict=True)
        pointers = [builder.inttoptr(place, context.get_value_type(kind)) for place, kind in places]
        return context.make_tuple(builder, work, pointers)

    return work(int64, types.UniTuple(int64, 4)), generate
