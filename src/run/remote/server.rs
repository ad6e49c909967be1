//! The server's address, and connecting to it only where that is safe.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};

use super::limits::check_payload;
use crate::model::{Context, Problem, Result, text};

const CONNECTING: Duration = Duration::from_secs(3);
const CREDENTIALS: &str =
    "set GRISTMILL_NATS_TOKEN, GRISTMILL_NATS_USER and GRISTMILL_NATS_PASSWORD, or GRISTMILL_NATS_CREDS";

/// The URL of a NATS server, with no credentials in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server(ServerAddr);

impl FromStr for Server {
    type Err = Problem;

    /// No problem repeats the URL, which may hold a password.
    fn from_str(url: &str) -> Result<Self, Problem> {
        if url.contains('@') {
            return Err(Problem::new("the server's URL holds credentials, which others can see").hint(CREDENTIALS));
        }
        let address = url.parse().ok().filter(|it: &ServerAddr| !it.is_websocket() && !it.host().is_empty());
        let hint = "for example nats://127.0.0.1:4222 or tls://HOST:4222";
        address.map(Self).ok_or_else(|| Problem::new("this is not the URL of a NATS server").hint(hint))
    }
}

impl Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::visible(self.0.as_url_str()))
    }
}

impl Server {
    /// By its spelling alone: what another name resolves to can change.
    fn is_loopback(&self) -> bool {
        self.0.host() == "localhost" || self.0.host().parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// A worker runs what it is sent, and a controller sends passwords and believes what comes back.
    fn admit(&self, has_credentials: bool) -> Result<(), Problem> {
        let refusal = |lack| Problem::new(format!("{self} is not on loopback, so it needs {lack}"));
        match (self.is_loopback(), self.0.tls_required(), has_credentials) {
            (true, ..) | (_, true, true) => Ok(()),
            (_, false, true) => Err(refusal("TLS").hint("write the URL with tls://")),
            (_, true, false) => Err(refusal("credentials").hint(CREDENTIALS)),
            (_, false, false) => Err(refusal("TLS and credentials").hint(format!("use tls://, and {CREDENTIALS}"))),
        }
    }

    /// Fails within seconds. Once connected, the client reconnects by itself for as long as it lives.
    pub(super) async fn connect(&self) -> Result<Client> {
        let tls = TlsFiles::from_environment()?;
        let (options, has_credentials) = with_credentials(tls.options()).await?;
        self.admit(has_credentials)?;
        let options = options
            .ping_interval(CONNECTING)
            .reconnect_delay_callback(|attempts| Duration::from_millis(100) * attempts.min(10) as u32);
        let client = self.dial(options).await.map_err(|error| {
            let hint = "`nats-server -js` starts one; docs/distribution.md tells of credentials and TLS";
            Problem::new(format!("cannot connect to the NATS server at {self}: {}", describe(&error))).hint(hint)
        })?;
        if !self.is_loopback() {
            self.check_refuses_strangers(&tls).await?;
        }
        if !client.server_info().jetstream {
            return Err(Problem::new(format!("{self} has no JetStream"))
                .hint("start it with `nats-server -js`")
                .into());
        }
        check_payload(&client)?;
        Ok(client)
    }

    async fn dial(&self, options: ConnectOptions) -> Result<Client, ConnectError> {
        // The addresses that a server advertises have not been admitted.
        let connecting = options.require_tls(self.0.tls_required()).ignore_discovered_servers().connect(self.0.clone());
        tokio::time::timeout(CONNECTING, connecting).await.unwrap_or_else(|_| Err(ConnectErrorKind::TimedOut.into()))
    }

    /// Fails unless the server turns away a client that has no credentials. That it asks for them proves nothing:
    /// with `no_auth_user`, and by a fault in releases before 2.9.23 and 2.10.2, it asks and then admits anyone.
    pub async fn check_refuses_strangers(&self, tls: &TlsFiles) -> Result<()> {
        let without_certificate = TlsFiles { identity: None, ..tls.clone() };
        let mut reception = Reception::of(self.dial(without_certificate.options()).await);
        // A server that wants a certificate may hang up with no reason given.
        if matches!(reception, Reception::Unclear(_))
            && tls.identity.is_some()
            && let Reception::Refused = Reception::of(self.dial(tls.options()).await)
        {
            reception = Reception::Refused;
        }
        match reception {
            Reception::Refused => Ok(()),
            Reception::Admitted => {
                let cause = format!("{self} lets in a client with no credentials, so anyone could send work");
                let hint = "give the server an `authorization` block and no `no_auth_user`; if it has `accounts` \
                            too, it must be release 2.9.23, 2.10.2 or later";
                Err(Problem::new(cause).hint(hint).into())
            }
            Reception::Unclear(why) => {
                let cause = format!("cannot tell whether {self} refuses a client with no credentials: {why}");
                Err(Problem::new(cause).hint("try again; the server must have room for one more connection").into())
            }
        }
    }
}

/// How a server took a client with no credentials.
enum Reception {
    Admitted,
    Refused,
    Unclear(String),
}

impl Reception {
    fn of(connected: Result<Client, ConnectError>) -> Self {
        // The client library passes on a TLS alert only as text.
        const CERTIFICATE_ALERTS: [&str; 2] = ["alert: BadCertificate", "alert: CertificateRequired"];
        let Err(error) = connected else { return Self::Admitted };
        let why = describe(&error);
        let lacks_certificate = CERTIFICATE_ALERTS.iter().any(|alert| why.contains(alert));
        if error.kind() == ConnectErrorKind::AuthorizationViolation || lacks_certificate {
            Self::Refused
        } else {
            Self::Unclear(why)
        }
    }
}

fn describe(error: &ConnectError) -> String {
    if error.kind() == ConnectErrorKind::TimedOut { "it does not answer".to_owned() } else { error.to_string() }
}

/// The files with which a client and a server know each other, all in PEM.
#[derive(Clone, Default)]
pub struct TlsFiles {
    pub authority: Option<PathBuf>,
    /// The client's certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TlsFiles {
    fn from_environment() -> Result<Self> {
        let identity = both(("CERT", variable("CERT")), ("KEY", variable("KEY")))?;
        let identity = identity.map(|(certificate, key)| (certificate.into(), key.into()));
        Ok(Self { authority: variable("CA").map(PathBuf::from), identity })
    }

    fn options(&self) -> ConnectOptions {
        let mut options = ConnectOptions::new().name("gristmill");
        if let Some(file) = &self.authority {
            options = options.add_root_certificates(file.clone());
        }
        if let Some((certificate, key)) = &self.identity {
            options = options.add_client_certificate(certificate.clone(), key.clone());
        }
        options
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("GRISTMILL_NATS_{name}")).ok().filter(|value| !value.is_empty())
}

/// The variable, or the contents of the file that its `_FILE` twin names.
fn secret(name: &str) -> Result<Option<String>> {
    let read = |file: String| std::fs::read_to_string(&file).cannot("read", Path::new(&file));
    let from_file = variable(&format!("{name}_FILE")).map(read).transpose()?;
    Ok(from_file.map(|text| text.trim_end_matches(['\r', '\n']).to_owned()).or(variable(name)))
}

/// The values of two variables, by name, of which neither is of use alone.
fn both(one: (&str, Option<String>), other: (&str, Option<String>)) -> Result<Option<(String, String)>> {
    match (one, other) {
        ((set, Some(_)), (unset, None)) | ((unset, None), (set, Some(_))) => {
            Err(Problem::new(format!("GRISTMILL_NATS_{set} is set, and GRISTMILL_NATS_{unset} is not")).into())
        }
        ((_, one), (_, other)) => Ok(one.zip(other)),
    }
}

/// Adds the credentials in the environment, and tells whether there were any.
async fn with_credentials(options: ConnectOptions) -> Result<(ConnectOptions, bool)> {
    let login = both(("USER", variable("USER")), ("PASSWORD", secret("PASSWORD")?))?;
    Ok(match (variable("CREDS"), secret("TOKEN")?, login) {
        (Some(file), ..) => (options.credentials_file(&file).await.cannot("read", Path::new(&file))?, true),
        (_, Some(token), _) => (options.token(token), true),
        (.., Some((user, password))) => (options.user_and_password(user, password), true),
        (None, None, None) => (options, false),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(url: &str, has_credentials: bool) -> Option<String> {
        url.parse::<Server>().unwrap().admit(has_credentials).err().map(|problem| problem.cause)
    }

    #[test]
    fn only_loopback_goes_without_credentials_and_tls() {
        for url in ["nats://127.0.0.1:4222", "localhost", "nats://[::1]:1", "tls://127.8.0.1"] {
            assert_eq!(refusal(url, false), None, "{url}");
        }
        for host in ["192.0.2.1", "0.0.0.0", "localhost.example.invalid", "127.0.0.1.example.invalid", "[2001:db8::1]"]
        {
            assert!(refusal(host, false).unwrap().ends_with("needs TLS and credentials"));
            assert!(refusal(host, true).unwrap().ends_with("needs TLS"));
            assert!(refusal(&format!("tls://{host}"), false).unwrap().ends_with("needs credentials"));
            assert_eq!(refusal(&format!("tls://{host}"), true), None);
        }
    }

    #[test]
    fn a_url_with_a_password_is_refused_and_not_repeated() {
        let problem = "nats://alice:hunter2@localhost".parse::<Server>().unwrap_err();
        assert!(problem.cause.contains("credentials") && !problem.to_string().contains("hunter2"));
        assert!(["", "http://localhost", "ws://localhost"].iter().all(|url| url.parse::<Server>().is_err()));
    }
}
