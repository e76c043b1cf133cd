//! Images that cannot be pulled.

use super::{fixture::ABSENT_IMAGE, prelude::*};

#[apply(behaviour)]
async fn a_pod_whose_image_is_absent_backs_off_until_it_is_given_another(k: &Kubernetes) {
    k.create(PODS, pod_with("a", container(json!({"image": ABSENT_IMAGE})))).await;
    for reason in ["ErrImagePull", "ImagePullBackOff"] {
        k.until_object(PODS, "a", |pod| pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == reason)
            .await;
    }
    k.until_object(PODS, "a", |pod| pod["status"]["podIP"].is_string()).await;
    let stuck = k.get(PODS, "a").await;
    assert_eq!(stuck["status"]["phase"], "Pending");
    assert_eq!(stuck["status"]["containerStatuses"][0]["image"], ABSENT_IMAGE);
    k.try_patch(PODS, "a", Patch::Strategic(spec(container(json!({}))))).await.unwrap();
    k.until_object(PODS, "a", is_ready).await;
}
