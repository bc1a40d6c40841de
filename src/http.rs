//! The one HTTP client. It follows no redirect, so a key goes only where the config says.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ureq::Agent;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

/// A client for `url` whose requests each end within `timeout`. Every status comes back as a response.
pub fn agent(url: &str, timeout: Duration) -> Agent {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere without CMake")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .root_certs(if url.starts_with("https:") { trusted_roots() } else { RootCerts::WebPki });
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("donegate/", env!("CARGO_PKG_VERSION")));
    // A proxy from the environment would reach its own loopback, not ours.
    if is_loopback(url) { config.proxy(None) } else { config }.build().new_agent()
}

/// `SSL_CERT_FILE` is how a company's own authority is named to other tools.
fn trusted_roots() -> RootCerts {
    let Some(bundle) = std::env::var_os("SSL_CERT_FILE").and_then(|path| std::fs::read(path).ok()) else {
        return RootCerts::WebPki;
    };
    let certificates = parse_pem(&bundle).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    certificates.into()
}

fn is_loopback(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The host and port of `url`, for messages: the rest may hold a password or a token.
pub fn server_name(url: &str) -> String {
    let authority = url.parse::<Uri>().ok().and_then(|uri| uri.authority().map(ToString::to_string));
    authority.and_then(|authority| authority.rsplit('@').next().map(String::from)).unwrap_or("the server".into())
}

/// How long the server asks us to wait: `retry-after-ms`, or `Retry-After` as seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let length =
        |name: &str, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    length("retry-after-ms", 1000.0).or_else(|| length("retry-after", 1.0)).or_else(|| {
        let then = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(then.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let wait = |name: &'static str, value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            retry_after(&headers)
        };
        assert_eq!(wait("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(wait("retry-after", "Fri, 31 Dec 2100 23:59:59 GMT").unwrap() > Duration::from_secs(3600));
        for nonsense in ["-1", "NaN", "1e400", "soon"] {
            assert_eq!(wait("retry-after", nonsense), None);
        }
    }

    #[test]
    fn a_server_is_named_without_its_credentials() {
        assert_eq!(server_name("https://me:hunter2@llm.example:8443/v1?key=k"), "llm.example:8443");
        assert!(is_loopback("http://[::1]:80/v1") && is_loopback("http://localhost/v1"));
        assert!(!is_loopback("http://localhost.example/v1"));
    }
}
