//! Makes the certificate that a `Certificate` asks for. The seed decides every byte, and so it keeps no secret.

use kube::{ResourceExt, core::DynamicObject};
use rand::RngExt;
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, Error, IsCa, Issuer, KeyPair};
use shakedown_ports::Seed;

use crate::api_proxy::ed25519_key;

/// All in PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
    /// That of whoever signed it.
    pub authority: String,
}

/// `signer` is the `Certificate` of a CA that has signed itself.
pub fn issue(seed: Seed, wanted: &DynamicObject, signer: Option<&DynamicObject>) -> Result<Issued, Error> {
    let (params, key) = read(seed, wanted)?;
    let (certificate, authority) = match signer.map(|signer| read(seed, signer)).transpose()? {
        Some((its_params, its_key)) => {
            let authority = its_params.self_signed(&its_key)?.pem();
            (params.signed_by(&key, &Issuer::new(its_params, its_key))?.pem(), authority)
        }
        None => params.self_signed(&key).map(|own| (own.pem(), own.pem()))?,
    };
    Ok(Issued { certificate, key: key.serialize_pem(), authority })
}

fn read(seed: Seed, wanted: &DynamicObject) -> Result<(CertificateParams, KeyPair), Error> {
    let spec = &wanted.data["spec"];
    let names = ["dnsNames", "ipAddresses"].into_iter().flat_map(|list| spec[list].as_array().into_iter().flatten());
    let mut params =
        CertificateParams::new(names.filter_map(|name| Some(name.as_str()?.to_owned())).collect::<Vec<_>>())?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, spec["commonName"].as_str().map_or(wanted.name_any(), Into::into));
    if spec["isCA"] == true {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    let stream = format!("certificate/{}/{}", wanted.namespace().unwrap_or_default(), wanted.name_any());
    Ok((params, ed25519_key(seed.stream(&stream).random())?))
}
