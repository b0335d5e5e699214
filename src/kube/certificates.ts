import { createPrivateKey, X509Certificate } from 'node:crypto';

const PEM = /-----BEGIN ([A-Z\d ]+)-----[^-]+-----END \1-----/g;

/** Whether one of a Secret's values has nothing but certificates, and private keys of the Secret's own certificates. */
export function isCertificateOrItsKey(data: Record<string, unknown>, name: string): boolean {
  const textOf = (value: unknown): string => Buffer.from(String(value), 'base64').toString();
  const blocksOf = (value: unknown): string[] => textOf(value).match(PEM) ?? [];
  const certificates = Object.values(data).flatMap(blocksOf).filter(isCertificate);
  const blocks = blocksOf(data[name]);
  return (
    blocks.length > 0 &&
    textOf(data[name]).replace(PEM, '').trim() === '' &&
    blocks.every((block) => isCertificate(block) || certificates.some((certificate) => isKeyOf(block, certificate)))
  );
}

function isCertificate(block: string): boolean {
  return block.startsWith('-----BEGIN CERTIFICATE-----');
}

function isKeyOf(key: string, certificate: string): boolean {
  try {
    return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
  } catch {
    // What cannot be parsed is not known to be a certificate's key.
    return false;
  }
}
