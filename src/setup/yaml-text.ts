import { Document, isScalar, visit } from 'yaml';

/** YAML for people to read and keep. Under 1.1 rules, `on` and `no` are quoted, as kubectl needs them to be. */
export function yamlDocuments(values: unknown[]): string {
  const textOf = (value: unknown): string => {
    const document = new Document(value, { schema: 'yaml-1.1', aliasDuplicateObjects: false });
    visit(document, {
      Seq(_key, list) {
        list.flow = list.items.every(isScalar);
      },
    });
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  };
  return values.map(textOf).join('---\n');
}
