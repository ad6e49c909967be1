//! Workspaces for programs of the machine that are noisy by nature, with no masks.

use crate::project::Project;

fn workspace(client: &str, grains: &[&str]) -> Project {
    let project = Project::empty();
    project.write("gristmill.toml", format!("[[version]]\nname = 'installed'\npath = '/usr'\n\n[client]\n{client}\n"));
    for (number, grain) in grains.iter().enumerate() {
        project.grain(&format!("g{number}"), format!("{grain}\n"));
    }
    project
}

/// Its threads finish files in any order.
pub fn ripgrep() -> Project {
    let grains = [
        "rg needle .",
        "rg --heading --line-number needle .",
        "rg --count line .",
        "rg --files",
        "rg --files-with-matches 'needle 1' .",
        "rg --context 1 'needle 2' .",
        "rg --stats 'needle 3' .",
        "rg --json 'needle 4' .",
    ];
    let project = workspace("kind = 'command'\ncommand = '{version}/bin/rg'\n[data]\nfixture = 'tree'", &grains);
    for number in 0..150 {
        let line = |line: usize| {
            if line % 17 == number % 23 { format!("needle {number} {line}\n") } else { format!("line {line}\n") }
        };
        project.write(
            &format!("tree/part{}/file{number}.txt", number % 7),
            (0..number % 60).map(line).collect::<String>(),
        );
    }
    project
}

/// Its objects are named from the clock.
pub fn git() -> Project {
    let commit = "git init -q -b main; echo one >a; git add a; git commit -m first";
    let grains = [
        commit.to_owned(),
        format!("{commit}; git log"),
        format!("{commit}; echo two >>a; git commit -am second; git log --oneline --stat"),
        format!(
            "{commit}; git switch -c side; echo b >b; git add b; git commit -m side; git switch main; git merge --no-ff side"
        ),
        format!("{commit}; git tag -a v1 -m tag; git describe; git gc -q; git count-objects"),
        format!("{commit}; echo more >>a; git stash; git stash list; git reflog"),
    ];
    let names = ["AUTHOR", "COMMITTER"]
        .map(|who| format!("GIT_{who}_NAME = 'Tester', GIT_{who}_EMAIL = 'tester@example.invalid'"));
    let client = format!("kind = 'command'\ncommand = '{{version}}/bin/git'\nenv = {{ {} }}", names.join(", "));
    workspace(&client, &grains.each_ref().map(String::as_str))
}

/// Its hashes are seeded anew in each process.
pub fn python() -> Project {
    let grains = [
        "{'oats', 'rye'}",
        "{'oats', 'rye', 'wheat', 'wild rice', 'spelt', 7, None}",
        "print(*set('the quick brown fox jumps over the lazy dog'.split()), sep='\\n')",
        "{word: len(word) for word in {'oats', 'rye', 'wheat', 'barley'}}",
        "[frozenset('abc'), frozenset('xyz')]",
        "list(enumerate({'oats', 'rye', 'wheat'}))",
        "{'oats', 'rye', 'wheat'}.pop()",
        "object(), hash('oats')",
    ];
    workspace("command = '{version}/bin/python3 -q -S'\nprompt = '>>> $'", &grains)
}

/// It prints process ids and addresses, and races with the program that it runs.
pub fn gdb() -> Project {
    let grains = [
        "run",
        "starti\ninfo inferiors\nkill",
        "set disable-randomization off\nstarti\ninfo registers rsp rip\nkill",
        "set disable-randomization off\nstarti\ninfo proc mappings\nkill",
        "catch syscall write\nrun\nbacktrace\ncontinue\ncontinue",
        "maintenance time 1\nprint 6 * 7",
    ];
    let command = "{version}/bin/gdb -q -nx -iex \"set confirm off\" -iex \"set height 0\" --args /bin/echo hello";
    workspace(&format!("command = '{command}'\nprompt = '\\(gdb\\) $'"), &grains)
}
