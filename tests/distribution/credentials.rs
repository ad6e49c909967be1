//! Each way of proving oneself to a server.

use std::ffi::OsString;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gristmill::run::{Server, TlsFiles};
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::project::{GRISTMILL, Output, Project, assert_contains};

/// Names without `GRISTMILL_NATS_`, and values.
type Variables<'a> = &'a [(&'a str, &'a OsString)];

fn with(command: &mut Command, variables: Variables) {
    command.envs(variables.iter().map(|(name, value)| (format!("GRISTMILL_NATS_{name}"), value)));
}

/// A worker that has `workers` serves a run that has `good`, and each of `bad` is refused in its words.
#[track_caller]
fn check(cluster: &Cluster, [workers, good]: [Variables; 2], bad: &[(Variables, &str)]) {
    let (project, mut worker) = (Project::doing("true", "true"), Command::new(GRISTMILL));
    with(&mut worker, workers);
    let _worker = cluster.worker_from(&mut worker, "a", 1);
    let run = |variables| {
        let mut command = project.command(&["run", "all", "--nats", &cluster.url]);
        with(&mut command, variables);
        Output::of(&mut command)
    };
    for (variables, wanted) in bad {
        let output = run(variables);
        assert_eq!((output.code, output.stderr.contains("sesame")), (2, false), "{}", output.stderr);
        assert_contains(&output.stderr, wanted);
    }
    let output = run(good);
    assert_eq!(output.code, 0, "{}", output.stderr);
}

/// A folder with `cert.pem` and `key.pem`. The certificate is its own authority.
fn certificate_and_key() -> Project {
    let files = Project::empty();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let made = Command::new("openssl").args(request.split_whitespace()).current_dir(files.root()).output();
    assert!(made.unwrap().status.success());
    files
}

/// What Gristmill would hold against the server if it were not on loopback.
fn objection(url: &str, tls: &TlsFiles) -> Option<String> {
    let server: Server = url.parse().unwrap();
    let checked = tokio::runtime::Runtime::new().unwrap().block_on(server.check_refuses_strangers(tls));
    checked.err().map(|trouble| trouble.to_string())
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_must_really_refuse_a_client_with_no_credentials() {
    let objection_to = |configuration| objection(&Cluster::configured(configuration).url, &TlsFiles::default());
    assert_eq!(objection_to("authorization { token: \"open-sesame\" }"), None);
    for open in ["", "authorization { users: [{ user: a, password: b }] }\nno_auth_user: a"] {
        assert_contains(&objection_to(open).unwrap(), "lets in a client with no credentials");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_with_only_a_system_account_is_judged_by_what_it_does() {
    let cluster = Cluster::configured(
        "authorization { users: [{ user: a, password: b }] }\n\
         accounts { SYS { users: [{ user: s, password: t }] } }\nsystem_account: SYS",
    );
    // That depends on the server's release.
    let admits = tokio::runtime::Runtime::new().unwrap().block_on(async_nats::connect(&cluster.url)).is_ok();
    assert_eq!(objection(&cluster.url, &TlsFiles::default()).is_some(), admits);
}

#[test]
fn silence_is_no_proof_that_a_server_refuses_strangers() {
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = mute.local_addr().unwrap().to_string();
    assert_contains(&objection(&url, &TlsFiles::default()).unwrap(), "cannot tell whether");
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_that_wants_a_certificate_refuses_strangers() {
    let files = certificate_and_key();
    let [certificate, key] = ["cert.pem", "key.pem"].map(|name| files.path(name));
    let cluster = Cluster::configured(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {certificate:?}, verify: true }}\n\
         authorization {{ token: \"open-sesame\" }}"
    ));
    let tls = TlsFiles { authority: Some(certificate.clone()), identity: Some((certificate, key)) };
    assert_eq!(objection(&cluster.url.replace("nats://", "tls://"), &tls), None);
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_goes_through_tls_with_a_token_from_a_file() {
    let files = certificate_and_key();
    files.write("token", "open-sesame\n");
    let [certificate, key, token] = ["cert.pem", "key.pem", "token"].map(|name| files.path(name).into_os_string());
    let mut cluster = Cluster::configured(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?} }}\nauthorization {{ token: \"open-sesame\" }}"
    ));
    cluster.url = cluster.url.replace("nats://", "tls://");
    let (trust, token) = (("CA", &certificate), ("TOKEN_FILE", &token));
    check(&cluster, [&[trust, token]; 2], &[(&[trust], "authorization"), (&[token], "cannot connect")]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_password_comes_from_the_environment_or_a_file() {
    let files = Project::empty();
    let file = files.write("password", "open-sesame\n").path("password").into_os_string();
    let cluster = Cluster::configured("authorization { user: alice, password: \"open-sesame\" }");
    let [name, right, wrong, nowhere] = ["alice", "open-sesame", "shut-sesame", "missing"].map(OsString::from);
    let user = ("USER", &name);
    let bad: [(Variables, _); 3] = [
        (&[user, ("PASSWORD", &wrong)], "authorization"),
        (&[user], "GRISTMILL_NATS_PASSWORD is not"),
        (&[user, ("PASSWORD_FILE", &nowhere)], "cannot read missing"),
    ];
    check(&cluster, [&[user, ("PASSWORD", &right)], &[user, ("PASSWORD_FILE", &file)]], &bad);
}

/// The token with which `issuer` vouches for `subject`.
fn jwt(issuer: &KeyPair, subject: &KeyPair, claims: Value) -> String {
    let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let body = json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = [header, body].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
#[ignore = "needs nats-server"]
fn a_credentials_file_names_a_user_of_an_account() {
    let (operator, [system, account, stranger]) = (KeyPair::new_operator(), [(); 3].map(|()| KeyPair::new_account()));
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "mem_storage": -1, "disk_storage": -1});
    let accounts = [(&system, json!({})), (&account, limits)].map(|(key, limits)| {
        let token = jwt(&operator, key, json!({"type": "account", "version": 2, "limits": limits}));
        format!("{}: {token:?}", key.public_key())
    });
    let cluster = Cluster::configured(&format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{\n{}\n}}",
        jwt(&operator, &operator, json!({"type": "operator", "version": 2})),
        system.public_key(),
        accounts.join("\n"),
    ));
    let files = Project::empty();
    let [known, unknown] = [&account, &stranger].map(|account| {
        let (user, name) = (KeyPair::new_user(), account.public_key());
        let token = jwt(account, &user, json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1}));
        let block = |kind, text| format!("-----BEGIN {kind}-----\n{text}\n------END {kind}------\n");
        let text = block("NATS USER JWT", token) + &block("USER NKEY SEED", user.seed().unwrap());
        files.write(&name, text).path(&name).into_os_string()
    });
    let garbled = files.write("garbled", "sesame").path("garbled").into_os_string();
    let bad: [(Variables, _); 2] = [(&[("CREDS", &unknown)], "authorization"), (&[("CREDS", &garbled)], "cannot read")];
    check(&cluster, [&[("CREDS", &known)]; 2], &bad);
}
