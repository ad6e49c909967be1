# Renames reach into the view and the trigger.
schema/add-column.gr
schema/rename-column.gr
schema/rename-table.gr
dot/schema.gr
query/view.gr
pragma/integrity-check.gr
