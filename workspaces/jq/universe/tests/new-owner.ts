# An exported variable reaches jq in a later grain.
store/greet-owner.gr
store/apply-override.gr
store/export-owner.gr
store/greet-owner.gr
select/identity.gr
