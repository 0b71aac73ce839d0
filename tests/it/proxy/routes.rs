//! The route to a provider, a tool, an MCP server, a collector or a download.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Network;
use crate::support::*;

/// The paths of the tool, the MCP server and the collector in [`with_endpoints_under`].
const ENDPOINT_PATHS: [&str; 3] = ["/tools/echo", "/tools/broken", "/tools/collector"];

/// Sets up a turn that reaches a tool, an MCP server and a collector, all under `base_url`.
async fn with_endpoints_under(base_url: &str) -> Network {
    let [tool, mcp_server, collector] = ENDPOINT_PATHS.map(|path| {
        let url = format!("{base_url}{path}");
        json!({"url": url, "headers_env": {"authorization": "KEY"}})
    });
    let config = json!({
        "tools": [{"name": "look", "http": tool}],
        "mcp_servers": {"web": mcp_server},
        "otlp": collector,
    });
    let network = Network::new(json!({"tools": {"allow": ["*"]}}), config).await;
    network.local.script([call("look", "{}"), say("Done.")]);
    network
}

async fn with_provider_at(base_url: &str) -> Network {
    let config = json!({"providers": {"lab": {"base_url": base_url}}});
    Network::new(json!({}), config).await
}

#[tokio::test]
async fn nothing_on_loopback_goes_through_the_proxy() {
    let network = with_endpoints_under("URL").await;

    let output = network.run(&[("HTTP_PROXY", &network.proxy.url)]).await;

    output.assert_success();
    network.assert_nothing_proxied();
    let reached = network.local.tool_requests();
    for path in ENDPOINT_PATHS {
        assert!(reached.iter().any(|request| request.path == path), "{path}");
    }
}

#[tokio::test]
async fn tools_mcp_servers_and_collectors_elsewhere_go_through_the_proxy() {
    let network = with_endpoints_under("http://shop.invalid").await;

    let output = network.run(&[("http_proxy", &network.proxy.url)]).await;

    output.assert_success();
    for path in ENDPOINT_PATHS {
        let url = format!("http://shop.invalid{path}");
        assert!(network.proxied().contains(&url), "{url}");
    }
}

#[tokio::test]
async fn a_provider_whose_name_only_looks_local_goes_through_the_proxy() {
    for base_url in ["http://localhost.shop.invalid", "http://127.shop.invalid"] {
        let network = with_provider_at(base_url).await;
        network.proxy.script([say("Hello.")]);

        let output = network.run(&[("ALL_PROXY", &network.proxy.url)]).await;

        output.assert_success();
        assert_eq!(network.proxied(), [format!("{base_url}/chat/completions")]);
    }
}

#[tokio::test]
async fn the_scheme_chooses_the_variable_and_no_proxy_overrules_it() {
    let network = with_provider_at("https://api.shop.invalid").await;
    let proxy = network.proxy.url.as_str();

    network.run(&[("HTTP_PROXY", proxy)]).await;
    network.assert_nothing_proxied();

    let exempt = [("HTTPS_PROXY", proxy), ("NO_PROXY", "shop.invalid")];
    network.run(&exempt).await;
    network.assert_nothing_proxied();

    let not_exempt = [("HTTPS_PROXY", proxy), ("NO_PROXY", "other.invalid")];
    network.run(&not_exempt).await;
    assert_eq!(network.proxied()[0], "api.shop.invalid:443");
}

#[tokio::test]
async fn the_proxy_gets_its_login_with_a_request_and_with_a_grpc_collectors_tunnel() {
    let config = json!({
        "providers": {"lab": {"base_url": "http://shop.invalid"}},
        "otlp": {"url": "http://collector.invalid:4317", "protocol": "grpc"},
    });
    let network = Network::new(json!({}), config).await;
    network.proxy.script([say("Hello.")]);
    let proxy_with_login = network.proxy.url.replace("//", "//ann:p%40ss%3A%2541@");

    let output = network.run(&[("HTTP_PROXY", &proxy_with_login)]).await;

    output.assert_success();
    let proxied = network.proxied();
    assert_eq!(proxied[0], "http://shop.invalid/chat/completions");
    assert_eq!(proxied[1], "collector.invalid:4317");
    let login = format!("Basic {}", BASE64_STANDARD.encode("ann:p@ss:%41"));
    for request in network.proxy.requests() {
        assert_eq!(request.headers["proxy-authorization"], login);
    }
}

#[cfg(feature = "embedded-model")]
#[tokio::test]
#[ignore = "needs a build with the embedded model"]
async fn a_download_follows_the_rule_at_each_redirect() {
    let profile = json!({"model": {"allow": ["embedded/smollm2-135m-instruct"]}});
    let network = Network::new(profile, json!({})).await;
    let location = &[("location", "http://files.invalid/config.json")];
    let redirect = Reply::Raw(302, location, String::new());
    network.local.script([redirect]);
    let variables = [
        ("HF_ENDPOINT", network.local.url.as_str()),
        ("HTTP_PROXY", &network.proxy.url),
    ];

    network.run(&variables).await;

    assert_eq!(network.proxied(), ["http://files.invalid/config.json"]);
}
