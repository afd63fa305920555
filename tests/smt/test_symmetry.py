from laneproof.smt import terms as t
from laneproof.smt.symmetry import up_to_renaming

a, b, c, d = (t.var(name, 8) for name in "abcd")


def test_names_and_the_order_of_commutative_operands_do_not_matter():
    first, second = t.lt(t.add(t.bvnot(a), b), a), t.lt(t.add(c, t.bvnot(d)), d)
    assert up_to_renaming(first, {b}) == up_to_renaming(second, {c})


def test_all_else_does():
    small = t.var("small", 8, 0, 100)
    terms = [
        t.lt(t.sub(x, y), z) for x, y, z in [(a, b, a), (a, b, b), (a, b, c), (a, small, c), (a, t.const(1, 8), c)]
    ]
    forms = [up_to_renaming(term, marked) for term in terms for marked in ({}, {a})]
    assert len(set(forms)) == len(forms)
