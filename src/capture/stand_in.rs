//! The stand-in: this same binary, which the suite starts in the subject's place.
//!
//! It asks the tracer to attach, and then becomes the subject. So the subject has the very process, parent, streams and
//! signals that it would have had. Where the tracer cannot attach, the subject runs all the same.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::variables::{Variables, own_variables};
use crate::model::Hash;
use crate::session::command::launcher;
use crate::session::tracing;

/// The first argument that makes the binary a stand-in. The script that started it follows, and then the call's arguments.
pub const ARGUMENT: &str = "--stand-in";
/// Where the tracer listens, in the capture's folder.
pub(super) const SOCKET: &str = ".tracer";
/// The tracer's answer once it has attached. Otherwise it hangs up.
pub(super) const ATTACHED: u8 = 1;
/// Set for a stand-in that has started itself again, so that it does so only once.
const HAS_LEFT_VALGRIND: &str = "GRISTMILL_HAS_LEFT_VALGRIND";

/// What a stand-in tells the tracer.
#[derive(Serialize, Deserialize)]
pub(super) struct Announcement {
    pub other_name: Option<BString>,
    pub arguments: Vec<BString>,
    pub variables: Variables,
    /// Empty if it has been deleted.
    pub folder: BString,
    pub is_input_closed: bool,
}

/// Returns only if the subject could not be started.
pub fn serve(script: &Path, arguments: &[OsString]) -> ExitCode {
    // Valgrind cannot emulate a seccomp filter, and by default lets go of a process that runs another program.
    if is_under_valgrind() && std::env::var_os(HAS_LEFT_VALGRIND).is_none() {
        return launcher::failed_start(&Command::new(script).args(arguments).env(HAS_LEFT_VALGRIND, "1").exec());
    }
    match command_for(script, arguments) {
        Ok(mut command) => launcher::failed_start(&command.exec()),
        Err(error) => launcher::failed_start(&error),
    }
}

fn is_under_valgrind() -> bool {
    std::env::var_os("LD_PRELOAD").is_some_and(|libraries| libraries.as_encoded_bytes().contains_str("vgpreload_core"))
}

fn command_for(script: &Path, arguments: &[OsString]) -> io::Result<Command> {
    let folder = launcher::folder_of(script)?;
    let settings = Settings::read(&folder)?;
    let mut command = launcher::subject_command(script, &settings.program, &settings.own_arguments);
    command.args(arguments).env_remove(HAS_LEFT_VALGRIND);
    for variable in &settings.variables {
        let found = std::env::var_os(&variable.name).map(|value| Hash::of(value.as_encoded_bytes()));
        if found.is_none() || found == variable.inherited {
            command.env(&variable.name, &variable.value);
        }
    }
    // The tracer reports a call that it could not see.
    let _ = be_traced(script, &folder, arguments);
    // SAFETY: nothing is forked, and this process has no other thread.
    unsafe { command.pre_exec(launcher::restore_inheritance) };
    Ok(command)
}

fn be_traced(script: &Path, folder: &Path, arguments: &[OsString]) -> io::Result<()> {
    let tracing = tracing().ok_or(io::ErrorKind::Unsupported)?;
    let mut variables = own_variables();
    variables.remove(HAS_LEFT_VALGRIND.as_bytes());
    let announcement = Announcement {
        other_name: launcher::other_name(script).map(|name| name.as_encoded_bytes().into()),
        arguments: arguments.iter().map(|argument| argument.as_encoded_bytes().into()).collect(),
        variables,
        folder: std::env::current_dir().unwrap_or_default().into_os_string().into_vec().into(),
        is_input_closed: launcher::was_input_closed(),
    };
    let mut socket = UnixStream::connect(folder.join(SOCKET))?;
    tracing.admit(tracing.peer_of(&socket)?);
    socket.write_all(&rmp_serde::to_vec(&announcement).map_err(io::Error::other)?)?;
    let mut answer = [0];
    socket.read_exact(&mut answer)?;
    drop(socket);
    tracing.stop_for_tracer()
}
