//! A real container's way to the API server.

use std::{fs, io, path::Path, sync::Arc};

use http::{Request, StatusCode};
use k8s_openapi::api::core::v1::{Pod, ServiceAccount};
use kube::{Client, ResourceExt, client::Body};
use shakedown_core::scenario::Account;
use shakedown_ports::network::End;
use shakedown_sandbox::Mount;
use shakedown_sim::{RunningPod, Simulator};
use tower::{BoxError, service_fn};

use crate::{
    api_proxy::Credentials,
    runner::{RunContext, operator::IMPERSONATE_USER},
};

/// Its calls come from its node, and as its pod's service account.
pub fn client_of(cx: &Arc<RunContext>, simulator: &Simulator, place: &RunningPod) -> Client {
    let onward = Client::new(simulator.api_from(End::Node(place.node.clone())), "default");
    let (recorder, user, pod) = (cx.recorder.clone(), Account::of(&place.pod).user(), place.pod.name_any());
    let send = move |mut request: Request<Body>| {
        let (onward, recorder, user) = (onward.clone(), recorder.clone(), user.parse());
        let doubt = format!("the simulator does not model {pod}'s call {} {}", request.method(), request.uri().path());
        async move {
            request.headers_mut().insert(IMPERSONATE_USER, user?);
            let response = onward.send(request).await?;
            if response.status() == StatusCode::NOT_IMPLEMENTED {
                recorder.with(|history| history.sandbox_gaps.insert(doubt));
            }
            Ok::<_, BoxError>(response)
        }
    };
    Client::new(service_fn(send), "default")
}

/// Writes its account's token into `folder`, unless it is to have none.
pub fn account_files(simulator: &Simulator, pod: &Pod, folder: &Path) -> io::Result<Vec<Mount>> {
    let Account { namespace, name } = Account::of(pod);
    let of_account = || simulator.object::<ServiceAccount>(&namespace, &name)?.automount_service_account_token;
    if pod.spec.as_ref().and_then(|spec| spec.automount_service_account_token).or_else(of_account) == Some(false) {
        return Ok(Vec::new());
    }
    let (source, Credentials { token, authority, .. }) =
        (folder.join("account"), Credentials::constant().map_err(io::Error::other)?);
    fs::create_dir(&source)?;
    for (file, content) in [("token", token), ("ca.crt", authority), ("namespace", namespace)] {
        fs::write(source.join(file), content)?;
    }
    let mount =
        |run| Mount { path: Path::new(run).join("secrets/kubernetes.io/serviceaccount"), source: source.clone() };
    Ok(["/var/run", "/run"].map(mount).into())
}
