"""spcompress and spdecompress: every legal form, the register budget, type signatures and the round trip.

Legality was measured with ptxas. The data semantics were read from documents and not measured.
"""

# ruff: noqa: F401, I001 (the order of these names is the order of the report)

from models.sparse import data, layout, selection, verifier
from proofs.sparse.tables import spcompress, spdecompress
from proofs.sparse.budget import (
    unlisted_qualifiers_are_refused,
    compress_accepts_just_the_legal_forms,
    decompress_accepts_just_the_legal_forms,
    every_form_fits_253_registers,
    the_maximum_is_224_registers,
    every_form_fits_223_registers,
    nothing_wraps_in_compress,
    nothing_wraps_in_decompress,
    nothing_wraps_whatever_the_element,
)
from proofs.sparse.signatures import (
    each_compress_form_has_a_signature,
    each_decompress_form_has_a_signature,
    no_compress_form_has_two_signatures,
    decompress_data_has_a_listed_type,
    no_decompress_form_has_two_signatures,
    reviewed_compress_has_one_signature,
    reviewed_decompress_has_one_signature,
)
from proofs.sparse.round_trip import (
    fields_neither_overlap_nor_straddle,
    three_bit_fields_do_not_straddle,
    packing_keeps_each_field,
    compress_metadata_stays_in_its_operand,
    decompress_metadata_stays_in_its_operand,
    all_but_two_compress_forms_have_an_inverse,
    decompress_undoes_compress,
    registers_make_the_round_trip,
    any_index_size_undoes_compress,
    the_same_repeat_undoes_compress,
)
from proofs.sparse.choice import (
    merit_follows_the_numbers,
    bits_follow_the_numbers,
    compress_keeps_the_two_best,
    compress_takes_each_group_alone,
    decompress_scatters_each_group,
)

MUTATE = [layout, verifier, data, selection]
