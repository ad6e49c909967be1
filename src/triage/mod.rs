//! From results to decisions: groups, verdicts, the smallest test and the first commit of a difference, what
//! a rule would hide, and what is wrong with a workspace.

mod bisect;
mod blame;
mod checkup;
mod commits;
mod configurations;
mod custom;
mod deciding;
mod excerpt;
mod folds;
mod groups;
mod history;
mod leads;
mod listing;
mod masking;
mod misnamed;
mod proposals;
mod reduce;
mod renaming;
mod renewal;
mod shrink;
mod standing;
mod target;
mod transfer;

pub use bisect::{Bisected, bisect};
pub use blame::{Dependence, dependence, trace};
pub use checkup::{Checkup, check};
pub use commits::join_by_commit;
pub use configurations::{Priority, SampleChoice, SampleKind, Weighting, sample_apart};
pub use custom::{Arranged, GroupEditor, Origin, arranged};
pub use deciding::{ChosenChanges, Decided, NewVerdict, Remark};
pub use excerpt::{Excerpt, past_crash, run_like};
pub use groups::{Group, Member, groups};
pub use history::{Commit, Culprit};
pub use leads::{Example, ExampleStep, Lead};
pub use listing::{ChangeSet, Filter, GroupIndex, ListedBy};
pub use masking::{MaskPreview, mask_of};
pub use proposals::{Effect, Proposal, effect_of, proposals};
pub use reduce::reduce;
pub use renaming::{follow_recovery, follow_renames};
pub use renewal::{Renewal, renewals};
pub use shrink::{Shrunk, shrink};
pub use standing::{Covering, Fixed, Standing, fixed, signature_verdicts, verdict_of};
pub use target::{OnProgress, Progress, Target};
pub use transfer::{Imported, export, import};
