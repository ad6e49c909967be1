# Digits that one step loses stay lost.
number/literals-kept.gr
store/rewrite-numbers.gr
number/literals-kept.gr
number/literals-as-text.gr
