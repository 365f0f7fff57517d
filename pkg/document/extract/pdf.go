package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/gofrs/flock"
	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const pdfMemoryPages = 8192 // of 64 KB

// pdfiumPool is started once in each child. It needs no lock, since a child does one job at a time.
var pdfiumPool pdfium.Pool

// pdf is an open file in a sandbox of its own.
type pdf struct {
	pdfium.Pdfium
	file references.FPDF_DOCUMENT
}

func readPDF(r request) (parsed result) {
	if pdfiumPool == nil {
		pdfiumPool = startPdfium(r.CacheDir)
	}
	sandbox := must(pdfiumPool.GetInstanceWithContext(context.Background()))
	defer sandbox.Kill() //nolint:errcheck // drops the sandbox whole, whatever state the file left it in
	opened, err := sandbox.OpenDocument(&requests.OpenDocument{File: &r.Data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		panic(errEncrypted)
	}
	p := pdf{sandbox, must(opened, err).Document}
	if r.Want == wantPicture {
		return result{Image: p.render(r.Picture.Page)}
	}
	var text strings.Builder
	form := must(p.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: p.file}))
	if form.FormType == enums.FPDF_FORMTYPE_XFA_FULL {
		text.WriteString("[this is an XFA form, whose content is not shown; a copy printed to PDF can be read]\n")
	}
	attached := must(p.FPDFDoc_GetAttachmentCount(&requests.FPDFDoc_GetAttachmentCount{Document: p.file}))
	if attached.AttachmentCount > 0 {
		fmt.Fprintf(&text, "[files attached inside this PDF, not shown: %d]\n", attached.AttachmentCount)
	}
	for i := range must(p.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: p.file})).PageCount {
		words, pictured := p.readPage(i)
		if pictured {
			parsed.Pictures = append(parsed.Pictures, place{Offset: text.Len(), Page: i})
		}
		if text.WriteString(words); text.Len() > maxText {
			panic(errTooLong)
		}
	}
	parsed.Text = text.String()
	return parsed
}

func (p pdf) render(index int) Image {
	return asJPEG(must(p.RenderPageInPixels(&requests.RenderPageInPixels{
		Page:  requests.Page{ByIndex: &requests.PageByIndex{Document: p.file, Index: index}},
		Width: maxSide, Height: maxSide, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
	})).Result.RenderedImage)
}

// startPdfium compiles pdfium on all cores, or loads what an earlier start compiled. The code
// has no checks for being interrupted, which would slow it, since the whole child can be killed.
func startPdfium(cacheDir string) pdfium.Pool {
	config := wazero.NewRuntimeConfig().WithMemoryLimitPages(pdfMemoryPages).WithDebugInfoEnabled(false).
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil { // without it, starting is only slower
		config = config.WithCompilationCache(cache)
		lock := flock.New(filepath.Join(cacheDir, "compiling.lock"))
		_ = lock.Lock() // a second child waits for the first one's code, and does not compile it too
		defer lock.Close()
	}
	defer debug.FreeOSMemory()
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), 4)),
		MaxTotal: 1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
	if err != nil {
		panic(refusal(fmt.Sprintf("the PDF reader did not start (%v); send it as text or as pictures", err)))
	}
	return pool
}
