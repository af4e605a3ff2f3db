"""The general engine: any convex loss, kind of term and threat, to a proved gap.

A *direction* is a way in which an attack may push the scores: up, down, or towards a rival class.
For a direction with weights v, let t = attack·v entry by entry, where the attack is the worst one
on the kinks that all rows share. A row's highest score is then a sum of `Summand`s, each linear in
v and t. A *paid* summand belongs to a cell of the row, and counts as far as a `Choice` picks it.

    fit         from a problem to solutions        objective   sums over all rows
    design      the bases, side by side            passes      what is summed, on one block
    bases       the intercept, lines and levels    hessian     as a matrix, or by its products
    curves      curves, on `knots`                 subproblem  a Newton step, with exact `kinks`
    block       summands, on `operators`           newton      the one Newton loop
    choice      the cells that an attack picks     proof       the lower bound
    worst_loss  the worse end of a row's scores    starters/   quicker ways to a classifier

To add a kind of term, write its `Basis` and list it in `Design`. Inputs that `pairs` join are no
sum of summands: their bases hold them still, and `forest` attacks them, in `forest_passes`.

A curve or category that may be `"blank"`, and a curve under "or", are the forest's as well. Under
`toward`, a summand says `when` it counts. A summand's coefficient of t must never be negative.
"""
