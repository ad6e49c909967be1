# A grain that fails does not end the test.
error/truncated-input.gr
shell/status.gr
store/repair-truncated.gr
error/truncated-input.gr
shell/status.gr
