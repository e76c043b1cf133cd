//! The operator as a plain program. `store-operator crd` prints its CustomResourceDefinition.

use kube::CustomResourceExt;
use store_operator::{Flaw, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args().nth(1).as_deref() == Some("crd") {
        println!("{}", serde_json::to_string_pretty(&Store::crd())?);
        return Ok(());
    }
    #[allow(clippy::disallowed_methods, reason = "a program finds its cluster as any other does")]
    let client = kube::Client::try_default().await?;
    store_operator::run(client, Flaw::from_env()?).await;
    Ok(())
}
