//! What some well-known programs need, beyond what watching them start can tell.

const FULL_TERMINAL: &str = "TERM = 'xterm-256color'";

#[derive(Debug, Default, PartialEq)]
pub struct Known {
    /// They follow the program's name.
    pub(super) arguments: &'static str,
    /// The members of a TOML table.
    pub(super) env: Vec<&'static str>,
    /// The reason for those two.
    pub(super) comment: &'static str,
    /// It covers forms that the first prompt does not show.
    pub prompt: Option<&'static str>,
    pub followups: &'static [&'static str],
    pub(super) unindent: Option<&'static str>,
    /// The keys that end it, if it is full-screen.
    pub(super) quit: Option<&'static str>,
}

impl Known {
    /// `words` are those of the command, as the tester gave it.
    pub(super) fn of(words: &[String]) -> Option<Self> {
        const SHOWS_STATUS: &str = "The shell's prompt shows the exit status, so that it is compared.";
        let has_only_options = words[1..].iter().all(|word| word.starts_with('-'));
        let usual = Self::default();
        // A shell's own prompt names the machine, the folder or its version.
        let shell = Self { env: vec!["PS1 = '[$?] $ '", "PS2 = '> '"], comment: SHOWS_STATUS, ..Self::default() };
        Some(match plain_name(&words[0]) {
            "bash" if words.len() == 1 => Self { arguments: "--norc", ..shell },
            "bash" | "sh" | "dash" | "ksh" => shell,
            "zsh" => Self {
                arguments: "--no-rcs --no-prompt-sp --no-prompt-cr",
                env: vec!["PS1 = '[%?] $ '", "PS2 = '> '"],
                ..shell
            },
            "fish" => Self {
                arguments: r#"--no-config -C 'function fish_prompt; echo "[$status]> "; end; function fish_title; end'"#,
                env: vec![FULL_TERMINAL],
                followups: &["^ +$"],
                ..shell
            },
            "python" | "pypy" if has_only_options => Self {
                env: vec![FULL_TERMINAL, "PYTHON_COLORS = '0'"],
                comment: "The REPL of Python 3.13 needs a full terminal. Its colours would differ from the old one's.",
                unindent: Some("ctrl-u"),
                ..usual
            },
            "ipython" => Self {
                arguments: "--no-banner --no-term-title",
                env: vec![FULL_TERMINAL],
                comment: "Only on a full terminal does it show a prompt for the rest of a command.",
                unindent: Some("ctrl-u"),
                ..usual
            },
            "gdb" => Self {
                arguments: "-iex 'set pagination off'",
                followups: &["^ *>$", r"\(\[?y\]? or \[?n\]?\) $"],
                ..usual
            },
            "psql" => Self {
                prompt: Some(r"^[\w-]*=[*!?]?[#>] $"),
                followups: &[r#"^[\w-]*[-(\x27"$*][*!?]?[#>] $"#, "^>> $"],
                ..usual
            },
            "vim" | "vi" | "nvim" => Self { quit: Some("<Esc>:qa!<CR>"), ..usual },
            "less" | "htop" | "top" => Self { quit: Some("q"), ..usual },
            _ => return None,
        })
    }

    /// Whether it is known to have a prompt, and so need not be tried as a full-screen program.
    pub fn has_prompt(&self) -> bool {
        self.quit.is_none()
    }
}

/// Whether the server that `program` starts refuses to run as root.
pub(super) fn refuses_root(program: &str) -> bool {
    matches!(plain_name(program), "postgres" | "pg_ctl")
}

/// `python` for `bin/python3.13`.
fn plain_name(program: &str) -> &str {
    super::file_name(program).trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it))
}
