//! Authorities and certificates for loopback. The service's benchmark uses this too.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::{CryptoProvider, ring};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The one that the tests' clients trust.
pub(crate) static TRUSTED: LazyLock<Authority> = LazyLock::new(|| Authority::new("trusted"));

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(crate) fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// Writes `ca.pem`, and a `cert.pem` with its `key.pem`.
    pub(crate) fn issue(&self, mut params: CertificateParams, folder: &Path) {
        // Python asks for it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap();
        fs::write(folder.join("ca.pem"), self.0.pem()).unwrap();
        fs::write(folder.join("cert.pem"), certificate.pem()).unwrap();
        fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
    }

    /// What has a client trust this one alone.
    pub(crate) fn for_client(&self) -> TlsConfig {
        let roots = [Certificate::from_der(self.0.der()).to_owned()];
        let roots = RootCerts::new_with_certs(&roots);
        let config = TlsConfig::builder().root_certs(roots);
        config
            .unversioned_rustls_crypto_provider(provider())
            .build()
    }
}

#[allow(deprecated, reason = "ring is the only provider that is built")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

pub(crate) fn loopback() -> CertificateParams {
    CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap()
}

/// Has a service speak TLS with the files in `folder`.
pub(crate) fn secure<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    for name in ["cert", "key", "ca"] {
        command.arg(format!("--tls-{name}"));
        command.arg(folder.join(format!("{name}.pem")));
    }
    command
}
