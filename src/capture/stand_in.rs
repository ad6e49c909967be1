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

use bstr::BString;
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

/// What a stand-in tells the tracer.
#[derive(Serialize, Deserialize)]
pub(super) struct Announcement {
    pub arguments: Vec<BString>,
    pub variables: Variables,
    /// Empty if it has been deleted.
    pub folder: BString,
    pub is_input_closed: bool,
}

/// Returns only if the subject could not be started.
pub fn serve(script: &Path, arguments: &[OsString]) -> ExitCode {
    match command_for(script, arguments) {
        Ok(mut command) => launcher::failed_start(&command.exec()),
        Err(error) => launcher::failed_start(&error),
    }
}

fn command_for(script: &Path, arguments: &[OsString]) -> io::Result<Command> {
    let folder = launcher::folder_of(script)?;
    let settings = Settings::read(&folder)?;
    let mut command = Command::new(&settings.program);
    command.args(&settings.own_arguments).args(arguments);
    for variable in &settings.variables {
        let found = std::env::var_os(&variable.name).map(|value| Hash::of(value.as_encoded_bytes()));
        if found.is_none() || found == variable.inherited {
            command.env(&variable.name, &variable.value);
        }
    }
    // The tracer reports a call that it could not see.
    let _ = be_traced(&folder, arguments);
    // SAFETY: nothing is forked, and this process has no other thread.
    unsafe { command.pre_exec(launcher::restore_inheritance) };
    Ok(command)
}

fn be_traced(folder: &Path, arguments: &[OsString]) -> io::Result<()> {
    let tracing = tracing().ok_or(io::ErrorKind::Unsupported)?;
    let announcement = Announcement {
        arguments: arguments.iter().map(|argument| argument.as_encoded_bytes().into()).collect(),
        variables: own_variables(),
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
