// Takes assemblies apart as a caller of optimize_methods would. For each, it prints one line of JSON:
// the bodies with their two blobs, in hex, and the stack effect of every token that can be called.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Text.Json;

class Bodies
{
    readonly PEReader image;
    readonly MetadataReader metadata;

    Bodies(string path)
    {
        image = new PEReader(File.OpenRead(path));
        metadata = image.GetMetadataReader();
    }

    string Hex(BlobHandle blob) => Convert.ToHexString(metadata.GetBlobBytes(blob));

    object Body(MethodDefinition method)
    {
        var body = image.GetMethodBody(method.RelativeVirtualAddress);
        var content = image.GetSectionData(method.RelativeVirtualAddress).GetContent(0, body.Size);
        var locals = body.LocalSignature.IsNil ? default : SignatureOf(body.LocalSignature);
        return new { code = Convert.ToHexString(content.AsSpan()), signature = Hex(method.Signature), locals = Hex(locals) };
    }

    BlobHandle SignatureOf(EntityHandle handle) => handle.Kind switch
    {
        HandleKind.MethodDefinition => metadata.GetMethodDefinition((MethodDefinitionHandle)handle).Signature,
        HandleKind.MemberReference => metadata.GetMemberReference((MemberReferenceHandle)handle).Signature,
        HandleKind.StandaloneSignature => metadata.GetStandaloneSignature((StandaloneSignatureHandle)handle).Signature,
        _ => SignatureOf(metadata.GetMethodSpecification((MethodSpecificationHandle)handle).Method),
    };

    IEnumerable<object> Calls(TableIndex table)
    {
        for (int row = 1; row <= metadata.GetTableRowCount(table); row++)
        {
            var handle = MetadataTokens.EntityHandle(table, row);
            var blob = metadata.GetBlobReader(SignatureOf(handle));
            var header = blob.ReadSignatureHeader();
            if (header.Kind != SignatureKind.Method)
                continue;
            if (header.IsGeneric)
                blob.ReadCompressedInteger();
            int pops = blob.ReadCompressedInteger() + (header.IsInstance && !header.HasExplicitThis ? 1 : 0);
            SignatureTypeCode result;
            while ((result = blob.ReadSignatureTypeCode()) is SignatureTypeCode.OptionalModifier or SignatureTypeCode.RequiredModifier)
                blob.ReadTypeHandle();
            yield return new { index = MetadataTokens.GetToken(handle), pops, pushes = result == SignatureTypeCode.Void ? 0 : 1 };
        }
    }

    object Batch() => new
    {
        methods = metadata.MethodDefinitions.Select(metadata.GetMethodDefinition)
            .Where(method => method.RelativeVirtualAddress != 0).Select(Body),
        calls = new[] { TableIndex.MethodDef, TableIndex.MemberRef, TableIndex.MethodSpec, TableIndex.StandAloneSig }.SelectMany(Calls),
    };

    static void Main(string[] paths)
    {
        foreach (var path in paths)
            Console.WriteLine(JsonSerializer.Serialize(new Bodies(path).Batch()));
    }
}
